// The input is a program of calls of the C API, with numbers that are mostly small and now and then
// extreme. Views lie within guarded bytes, so any transfer that is accepted is safe to run.

#include <cstring>
#include <deque>
#include <memory>

#include "ferry/c/ferry.h"
#include "tests/fuzz/arena.h"
#include "tests/fuzz/target.h"

namespace ferry::fuzz {
namespace {

constexpr std::array<std::int64_t, 16> kExtremes{
    -1,        -2,           17,        255,       4097,      INT32_MAX,
    INT32_MIN, 1LL << 32,    1LL << 40, 1LL << 59, 1LL << 60, (1LL << 62) - 1,
    1LL << 62, -(1LL << 62), INT64_MAX, INT64_MIN};
/// Larger transfers are planned, but not run.
constexpr std::int64_t kMostPointsRun = 1 << 12;

/// What all programs share.
struct Stage {
  Stage() {
    const char* no_plugin = nullptr;
    const FerryOptions options{.plugins = &no_plugin, .wake = [](void*) {}};
    insist(ferry_engine_create(&options, &engine, nullptr) == FERRY_OK, "an engine starts");
    for (std::size_t i = 0; i < arenas.size(); ++i) {
      const FerryBase base{.address = arenas.at(i).bytes().data()};
      ferry_buffer_adopt(
          &base, Arena::kSize, [](void*) {}, nullptr, &buffers.at(i), nullptr);
    }
    // As 32- or 64-bit indices, most of these are small.
    for (std::size_t i = 0; i < pattern.size(); i += 8)
      pattern[i] = static_cast<std::byte>(i / 8 % 5);
  }

  FerryEngine* engine = nullptr;
  std::array<Arena, 2> arenas;
  std::array<FerryBuffer*, 2> buffers{};
  Input pattern = Input(Arena::kSize);
};

class Program {
 public:
  Program(const Stage& stage, std::span<const std::byte> input) : stage_(stage), input_(input) {}

  /// Says whether a transfer succeeded.
  bool run() {
    for (const Arena& arena : stage_.arenas)
      std::ranges::copy(stage_.pattern, arena.bytes().begin());
    const std::size_t rank = one_in(32) ? below(20) : below(4);
    usual_ = {.rank = rank, .extents = numbers(rank, 5, 1)};
    sizes_ = std::span(numbers(3, 1, choice(4, 8)), 1 + below(5) / 2);
    const FerryView* from = side(0);
    const FerryView* to = side(0);
    FerryTransfer transfer{.from = {.view = from}, .to = {.view = to}};
    if (one_in(8)) {
      transfer.from = {.value = stage_.pattern.data(),
                       .value_size = static_cast<std::size_t>(number(1, sizes_[0])) % 4096};
    }
    const FerryBox some = box();
    if (one_in(8)) transfer.box = &some;
    if (one_in(6)) transfer.domain = domain();
    if (one_in(4)) {
      transfer.with = make(ferry_reduction_release, ferry_reduction_built_in,
                           static_cast<FerryOperator>(number(7)), scalar());
    }
    transfer.on_bad_index = static_cast<FerryBadIndex>(number(3));
    transfer.exclusive = one_in(2);
    transfer.priority = static_cast<int>(number(3, -1));
    return attempt(transfer);
  }

 private:
  std::size_t below(std::size_t count) {
    if (input_.empty()) return 0;
    return std::to_integer<std::size_t>(std::exchange(input_, input_.subspan(1))[0]) % count;
  }
  bool one_in(std::size_t count) { return below(count) == count - 1; }
  std::int64_t choice(std::int64_t a, std::int64_t b) { return one_in(2) ? b : a; }
  std::int64_t number(std::size_t count, std::int64_t lowest = 0) {
    const std::size_t byte = below(256);
    if (byte >= 250) return kExtremes.at(below(kExtremes.size()));
    return lowest + static_cast<std::int64_t>(byte % count);
  }
  /// An array of just this length, so that a read past it shows.
  std::int64_t* numbers(std::size_t length, std::size_t count, std::int64_t lowest = 0) {
    std::vector<std::int64_t>& list = lists_.emplace_back(length);
    for (std::int64_t& item : list) item = number(count, lowest);
    return list.data();
  }
  FerryScalar scalar() {
    const FerryScalar usual = sizes_[0] == 4 ? FERRY_INT32 : FERRY_INT64;
    return one_in(8) ? static_cast<FerryScalar>(number(14)) : usual;
  }
  FerryBox box() {
    const std::size_t rank = usual_.rank;
    return {rank, one_in(3) ? numbers(rank, 6) : usual_.extents,
            one_in(3) ? numbers(rank, 3, -1) : nullptr};
  }

  /// Calls a function that gives a handle, and checks that it gives that or a reason.
  template <class Handle, class Call, class... Arguments>
  Handle* make(void (*release)(Handle*), Call call, Arguments... arguments) {
    Handle* handle = nullptr;
    const bool made = checked(call(arguments..., &handle, &status_));
    insist(made == (handle != nullptr), "a handle comes just with success");
    handles_.emplace_back(handle, release);
    return handle;
  }
  template <class Call, class... Arguments>
  FerryView* view(Call call, Arguments... arguments) {
    return make(ferry_view_release, call, arguments...);
  }
  bool checked(FerryCode code) const {
    insist(code == status_.code && (code == FERRY_OK) == (status_.message[0] == 0),
           "a failure has a message");
    insist(code <= FERRY_UNSUPPORTED || code == FERRY_BAD_INDEX,
           std::string("bad input is refused as such, not as: ") + status_.message);
    return code == FERRY_OK;
  }

  FerryLayout* layout(std::span<const std::int64_t> sizes) {
    const FerryShape shape{one_in(8) ? box() : usual_, static_cast<FerryOrder>(number(2, 1)),
                           one_in(16) ? numbers(usual_.rank, 3) : nullptr};
    const auto made = [&](auto call, auto... arguments) {
      return make(ferry_layout_release, call, arguments...);
    };
    std::vector<FerryField> fields;
    std::vector<FerryMember> members;
    switch (below(4)) {
      case 0: return made(ferry_layout_struct_of_arrays, &shape, sizes.data(), sizes.size());
      case 1: return made(ferry_layout_blocked, &shape, sizes.data(), sizes.size(), number(4, 1));
      case 2:
        for (const std::int64_t size : sizes)
          members.push_back({number(4, 12 * std::ssize(members)), size});
        return made(ferry_layout_array_of_structs, &shape, members.data(), members.size(),
                    number(8, 36));
      default:
        for (const std::int64_t size : sizes)
          fields.push_back({number(200), size, numbers(usual_.rank, 120, -40)});
        return made(ferry_layout_strided, &shape.bounds, fields.data(), fields.size());
    }
  }

  const FerryView* stored(std::span<const std::int64_t> sizes) {
    const FerryLayout* laid = layout(sizes);
    Range span;
    ferry_layout_span(laid, &span.begin, &span.end, nullptr);
    const std::int64_t offset =
        one_in(8) ? number(200) : choice(-span.begin, Arena::kSize - span.end);
    return view(ferry_buffer_view, stage_.buffers.at(below(2)), laid, offset, scalar());
  }

  const FerryView* indices(int depth) {
    const std::array size{one_in(2) ? sizes_[0] : 2 * (sizes_[0] % 64)};
    if (one_in(4)) return side(depth + 1);
    if (one_in(2)) return stored(size);
    const std::size_t count = below(6);
    const std::size_t width = 1 + below(2);
    return view(ferry_index_list, numbers(count * width, 5), count, 8 * width, FERRY_INT64);
  }

  const FerryView* side(int depth) {
    if (depth > 3 || !one_in(2)) return stored(sizes_);
    const FerryView* parent = side(depth + 1);
    FerryBox bounds{};
    ferry_view_bounds(parent, &bounds, nullptr);
    const std::size_t rank = bounds.rank;
    const FerryBox some = box();
    const std::size_t kind = below(12);
    if (kind >= 10) {
      const std::array both{const_cast<FerryView*>(parent),
                            const_cast<FerryView*>(side(depth + 1))};
      return view(kind == 10 ? ferry_view_of_fields : ferry_view_of_pieces, both.data(),
                  both.size());
    }
    switch (kind) {
      case 0: return view(one_in(2) ? ferry_view_slice : ferry_view_crop, parent, &some);
      case 1: return view(ferry_view_window, parent, &some);
      case 2: return view(ferry_view_starting_at, parent, numbers(rank, 6, -1));
      case 3:
        return view(ferry_view_permute, parent, numbers(rank, std::max<std::size_t>(rank, 1)));
      case 4: return view(ferry_view_flip, parent, static_cast<std::size_t>(number(3)));
      case 5:
        return view(ferry_view_remap, parent, &some, numbers(rank * some.rank, 2),
                    numbers(rank, 1));
      case 6:
        return view(ferry_view_fields, parent, numbers(sizes_.size(), sizes_.size()),
                    sizes_.size());
      case 7: return view(ferry_view_subfield, parent, number(1), number(1, sizes_[0]));
      case 8: return view(ferry_view_at, parent, indices(depth));
      default: return view(ferry_view_at_ranges, parent, indices(depth), number(5, 1));
    }
  }

  FerryDomain* domain() {
    const std::size_t count = below(6);
    return make(ferry_domain_release, ferry_domain_create, usual_.rank,
                numbers(2 * usual_.rank * count, 3), count);
  }

  static bool is_small(const FerryView* side) {
    FerryBox bounds{};
    ferry_view_bounds(side, &bounds, nullptr);
    double points = 1;
    for (const std::int64_t extent : std::span(bounds.extents, bounds.rank))
      points *= static_cast<double>(extent);
    return points <= kMostPointsRun;
  }

  bool attempt(const FerryTransfer& transfer) {
    const bool planned =
        make(ferry_text_release, ferry_explain, stage_.engine, &transfer) != nullptr;
    if (planned && !is_small(transfer.to.view)) return false;
    FerryEvent* event = nullptr;
    const bool ok = checked(ferry_submit(stage_.engine, &transfer, &event, &status_)) &&
                    checked(ferry_event_wait(event, &status_));
    ferry_event_release(event);
    insist(planned == (ok || status_.code == FERRY_BAD_INDEX),
           "what has a plan runs, and nothing else");
    for (const Arena& arena : stage_.arenas) {
      insist(ok || status_.destination_unspecified ||
                 std::memcmp(arena.bytes().data(), stage_.pattern.data(), Arena::kSize) == 0,
             "a refusal writes nothing");
    }
    return ok;
  }

  const Stage& stage_;
  std::span<const std::byte> input_;
  /// Most arrays have this box and these fields, so that the sides often match.
  FerryBox usual_{};
  std::span<const std::int64_t> sizes_;
  std::deque<std::vector<std::int64_t>> lists_;
  std::vector<std::shared_ptr<void>> handles_;
  FerryStatus status_{};
};

bool run(std::span<const std::byte> input) {
  static const Stage& stage = *new Stage;
  return Program(stage, input).run();
}

std::vector<Input> examples() {
  conformance::Random random(0);
  std::vector<Input> all(1000, Input(160));
  for (Input& input : all) {
    for (std::byte& byte : input) byte = static_cast<std::byte>(random.bits());
  }
  return all;
}

}  // namespace

Target descriptors() { return {"descriptors", run, examples}; }

}  // namespace ferry::fuzz
