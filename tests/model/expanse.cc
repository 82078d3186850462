#include "tests/model/expanse.h"

#include <sys/mman.h>

#include <cstring>
#include <vector>

#include "ferry/driver.h"
#include "tests/conformance/random.h"

namespace ferry::model {
namespace {

using conformance::Random;
using Bytes = std::vector<std::byte>;

constexpr std::int64_t k4GiB = std::int64_t{1} << 32;

template <class Copy>
Expanse reached_by(Copy copy, Buffer buffer) {
  std::byte* start = buffer.data();
  return {std::move(buffer),
          [=](std::int64_t offset, std::span<const std::byte> bytes) {
            copy(start + offset, bytes.data(), bytes.size());
          },
          [=](std::int64_t offset, std::span<std::byte> bytes) {
            copy(bytes.data(), start + offset, bytes.size());
          }};
}

Bytes random_bytes(std::int64_t size, Random& random) {
  Bytes bytes(static_cast<std::size_t>(size));
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random.bits());
  return bytes;
}

/// An array of blocks, rows and columns, and what each block and its margins should hold.
class Blocks {
 public:
  Blocks(const Expanse& expanse, const Point& extents, std::int64_t element, bool wide,
         Random& random)
      : expanse_(expanse), extents_(extents), element_(element) {
    const std::int64_t size = extents[1] * extents[2] * element + 2 * kMargin;
    // Few different pitches, so that few pages are ever touched.
    const std::int64_t pitch = (wide ? k4GiB / (extents[0] - 1) : size) + random.between(0, 4096);
    first_ = kMargin + random.between(0, 64);
    strides_ = random.one_in(2) ? Point{pitch, element, element * extents[1]}
                                : Point{pitch, element * extents[2], element};
    if (random.one_in(3)) {
      first_ += pitch * (extents[0] - 1);
      strides_[0] = -pitch;
    }
    for (std::int64_t block = 0; block < extents[0]; ++block) {
      expanse.write(start_of(block), bytes_.emplace_back(random_bytes(size, random)));
    }
  }

  View view() const {
    return expanse_.buffer.view(Layout::strided(Box::of(extents_), element_, strides_), first_);
  }
  /// The same, for elements of one byte, through the index of each in the whole expanse.
  Side by_index() const {
    std::vector<std::int64_t> indices;
    conformance::for_each_point(Box::of(extents_),
                                [&](const Point& point) { indices.push_back(offset_of(point)); });
    return expanse_.buffer.at(index_list(indices));
  }
  std::byte* expected(const Point& point) {
    return bytes_[static_cast<std::size_t>(point[0])].data() +
           (offset_of(point) - start_of(point[0]));
  }
  bool as_expected() const {
    for (std::int64_t block = 0; block < extents_[0]; ++block) {
      Bytes real(bytes_[0].size());
      expanse_.read(start_of(block), real);
      if (real != bytes_[static_cast<std::size_t>(block)]) return false;
    }
    return true;
  }

 private:
  static constexpr std::int64_t kMargin = 64;

  std::int64_t start_of(std::int64_t block) const { return first_ + block * strides_[0] - kMargin; }
  std::int64_t offset_of(const Point& point) const {
    return std::inner_product(point.begin(), point.end(), strides_.begin(), first_);
  }

  const Expanse& expanse_;
  Point extents_;
  std::int64_t element_;
  Point strides_;
  std::int64_t first_ = 0;
  std::vector<Bytes> bytes_;
};

std::string verdict(const char* kind, std::uint64_t seed, const Status& status, bool right) {
  if (status.ok() && right) return {};
  return std::string(kind) + " case " + std::to_string(seed) + ": " +
         (status.ok() ? "wrong bytes" : status.message());
}

}  // namespace

Expanse host_expanse() {
  void* mapped = mmap(nullptr, Expanse::kSize, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  const std::shared_ptr<void> mapping(mapped, [](void* start) { munmap(start, Expanse::kSize); });
  return reached_by([](auto... arguments) { std::memcpy(arguments...); },
                    Buffer::adopt(mapping, Expanse::kSize));
}

Expanse device_expanse(Engine& engine, Memory memory) {
  auto* driver = engine.extension<Driver>(memory);
  return reached_by([driver](auto... arguments) { driver->copy(arguments...); },
                    engine.allocate(memory, Layout::dense(column_major(Expanse::kSize), 1)));
}

std::string run_wide_case(Engine& engine, const Expanse& from, const Expanse& to,
                          std::uint64_t seed) {
  enum class Kind : std::uint8_t { copy, fill, gather, scatter, by_index, count };
  Random random(seed);
  const auto kind = static_cast<Kind>(random.below(static_cast<std::size_t>(Kind::count)));
  const std::int64_t element = kind == Kind::by_index ? 1 : random.pick({1, 2, 3, 4, 8, 16, 24});
  const Point extents{random.between(2, 5), random.between(1, 40), random.between(1, 12)};
  const bool wide_source = kind != Kind::fill && !random.one_in(3);
  Blocks source(from, extents, element, wide_source, random);
  Blocks destination(to, extents, element, !wide_source || random.one_in(2), random);
  const std::vector<std::int64_t> order = random.permutation(static_cast<std::size_t>(extents[0]));
  const Bytes value = random_bytes(element, random);

  Transfer transfer{.from = source.view(), .to = destination.view()};
  if (kind == Kind::fill) transfer.from = constant_bytes(value);
  if (kind == Kind::gather) transfer.from = source.view().at(index_list(order));
  if (kind == Kind::scatter) transfer.to = destination.view().at(index_list(order));
  if (kind == Kind::by_index) transfer = {.from = source.by_index(), .to = destination.by_index()};
  if (random.one_in(4)) transfer.with = Reduction(Operator::bit_xor, Scalar::uint8);

  conformance::for_each_point(Box::of(extents), [&](const Point& point) {
    Point picked = point;
    picked[0] = order[static_cast<std::size_t>(point[0])];
    const std::byte* in =
        kind == Kind::fill ? value.data() : source.expected(kind == Kind::gather ? picked : point);
    std::byte* out = destination.expected(kind == Kind::scatter ? picked : point);
    for (std::int64_t i = 0; i < element; ++i) out[i] = transfer.with ? out[i] ^ in[i] : in[i];
  });
  const Status status = engine.submit(transfer).wait();
  return verdict("wide", seed, status, source.as_expected() && destination.as_expected());
}

std::string run_vast_case(Engine& engine, const Expanse& from, const Expanse& to,
                          std::uint64_t seed) {
  enum class Kind : std::uint8_t { fill, copy, transpose, reduce, count };
  Random random(seed);
  const auto kind = static_cast<Kind>(seed % static_cast<std::uint64_t>(Kind::count));
  const std::int64_t width = random.between(60'000, 70'000);
  const std::int64_t height = k4GiB / width + random.between(1, 9);
  // Rows of the source overlap, so it is small, and yet no two rows are alike.
  const std::int64_t step = kind == Kind::transpose ? 3 : 1;
  Bytes source = random_bytes(step * width + height, random);
  if (kind == Kind::fill) std::ranges::fill(source, source[0]);
  from.write(0, source);
  const Bytes fence = random_bytes(64, random);
  to.write(width * height, fence);

  const Box box = Box::of({width, height});
  Transfer transfer{.from = from.buffer.view(Layout::strided(box, 1, {step, 1})),
                    .to = to.buffer.view(Layout::dense(column_major(width, height), 1))};
  if (kind == Kind::fill) transfer.from = constant_bytes(std::span(source).first(1));
  if (kind == Kind::reduce) {
    transfer.after = {engine.fill({.from = constant(std::byte{0}), .to = transfer.to})};
    transfer.with = Reduction(Operator::bit_xor, Scalar::uint8);
    transfer.exclusive = true;
  }
  const Status status = engine.submit(transfer).wait();

  // The bytes of row y are every step-th of the source, from its y-th.
  std::vector<Bytes> phases(static_cast<std::size_t>(step));
  for (std::size_t i = 0; i < source.size(); ++i) phases[i % phases.size()].push_back(source[i]);
  Bytes row(fence.size());
  to.read(width * height, row);
  bool right = row == fence;
  row.resize(static_cast<std::size_t>(width));
  for (std::int64_t y = 0; y < height && right; ++y) {
    to.read(y * width, row);
    const Bytes& phase = phases[static_cast<std::size_t>(y % step)];
    right = std::memcmp(row.data(), phase.data() + y / step, row.size()) == 0;
  }
  return verdict("vast", seed, status, right);
}

}  // namespace ferry::model
