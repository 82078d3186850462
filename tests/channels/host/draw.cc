#include "tests/channels/host/draw.h"

#include <algorithm>
#include <cmath>

#include "kernels/host/block.h"

namespace ferry::host::test {
namespace {

/// Adds `From` to every part of `To`.
template <class ToType, class FromType>
struct AddToEach {
  using To = ToType;
  using From = FromType;
  static From identity() { return 0; }
  static void apply(To& to, const From& from) {
    for (auto& part : to) part += from;
  }
  static void fold(From& to, const From& from) { to += from; }
};

template <class Op>
Operation users() {
  const auto table = std::make_shared<ReductionTable>(detail::host_table<Op>("add to each"));
  return {table->to_size, table->from_size, table,
          [](std::byte* to, const std::byte* from) { detail::run<Op>(to, 0, from, 0, 1); }};
}

template <class T>
Operation built_in_sum() {
  Operation sum = users<AddToEach<std::array<T, 1>, T>>();
  sum.reduction = std::make_shared<ReductionTable>(ReductionTable{.to_size = sizeof(T),
                                                                  .from_size = sizeof(T),
                                                                  .identity{sizeof(T), std::byte{}},
                                                                  .built_in = Operator::sum,
                                                                  .scalar = kScalarOf<T>});
  return sum;
}

/// Cuts a box in two, again and again, and keeps most of the parts.
void split(Random& random, Numbers lo, Numbers extents, std::int64_t largest,
           std::vector<Numbers>& boxes) {
  std::int64_t points = 1;
  for (const std::int64_t extent : extents) points *= extent;
  if (points <= largest) {
    lo.insert(lo.end(), extents.begin(), extents.end());
    if (boxes.empty() || !random.one_in(3)) boxes.push_back(lo);
    return;
  }
  std::size_t d = random.between(0, std::ssize(extents) - 1);
  while (extents[d] == 1) d = (d + 1) % extents.size();
  const std::int64_t whole = extents[d];
  extents[d] = random.between(1, whole - 1);
  split(random, lo, extents, largest, boxes);
  lo[d] += extents[d];
  extents[d] = whole - extents[d];
  split(random, lo, extents, largest, boxes);
}

}  // namespace

Operation draw_store(Random& random) {
  const std::int64_t size = random.one_in(4) ? random.between(1, 300)
                                             : random.pick({1, 1, 2, 2, 3, 4, 4, 8, 8, 12, 16, 24});
  return {size, size};
}

Operation draw_reduction(Random& random) {
  Operation operation = random.pick<Operation (*)()>(
      {built_in_sum<std::uint8_t>, built_in_sum<std::uint32_t>, built_in_sum<std::uint64_t>,
       users<AddToEach<std::array<std::uint16_t, 2>, std::uint32_t>>,
       users<AddToEach<std::array<std::uint32_t, 3>, std::uint8_t>>})();
  operation.shared = random.one_in(2);
  return operation;
}

Numbers draw_extents(Random& random, std::size_t rank, std::int64_t points) {
  Numbers extents(rank);
  std::size_t left = rank;
  for (const std::size_t d : random.order(rank)) {
    const auto even = std::llround(std::pow(points, 1.0 / static_cast<double>(left--)));
    std::int64_t extent = random.between(even / 2 + 1, 2 * even);
    if (left > 0 && random.one_in(3)) extent = random.between(2, 20);
    if (random.one_in(8)) extent = random.between(100, 1100);
    if (random.one_in(4)) extent = std::int64_t{1} << std::ilogb(extent);
    extents[d] = std::min(extent, points);
    points /= extents[d];
  }
  return extents;
}

Storage draw_storage(Random& random, const Numbers& extents, const std::vector<std::size_t>& order,
                     std::int64_t element, Role role) {
  Storage storage{Numbers(extents.size()), {0, element}};
  const bool plain = random.one_in(2);
  std::int64_t stride = element;
  for (const std::size_t d : order) {
    if (role == Role::constant || (role == Role::source && !plain && random.one_in(10))) continue;
    if (!plain && random.one_in(3)) stride += random.pick<std::int64_t>({1, element, 3 * element});
    const bool reversed = !plain && random.one_in(6);
    storage.strides[d] = reversed ? -stride : stride;
    (reversed ? storage.span.begin : storage.span.end) += (extents[d] - 1) * storage.strides[d];
    stride *= extents[d];
  }
  return storage;
}

void add_axes(Nest& nest, const Numbers& extents, const Storage& from, const Storage& to,
              std::size_t first, bool reduces) {
  Block block{.element = nest.element};
  for (std::size_t d = first; d < extents.size(); ++d) {
    Axis axis{extents[d], from.strides[d], to.strides[d]};
    if (axis.to < 0) {
      nest.from.offset += (axis.extent - 1) * axis.from;
      nest.to.offset += (axis.extent - 1) * axis.to;
      axis = {axis.extent, -axis.from, -axis.to};
    }
    block.axes.push_back(axis);
  }
  block.simplify(!reduces);
  nest.element = block.element;
  nest.axes.assign(block.axes.begin(), block.axes.end());
}

Points draw_points(Random& random, const Numbers& extents) {
  std::vector<Numbers> boxes;
  split(random, Numbers(extents.size()), extents, random.pick({8, 60, 1000, 100'000}), boxes);
  auto list = std::make_shared<BoxList>(BoxList{extents.size(), {}, {0}, extents});
  const std::vector<std::size_t> shuffled = random.order(boxes.size());
  const bool shuffle = random.one_in(2);
  for (std::size_t b = 0; b < boxes.size(); ++b) {
    const Numbers& box = boxes[shuffle ? shuffled[b] : b];
    std::int64_t count = 1;
    for (std::size_t d = 0; d < list->rank; ++d) count *= box[list->rank + d];
    list->words.insert(list->words.end(), box.begin(), box.end());
    list->starts.push_back(list->starts.back() + count);
  }
  const std::int64_t total = list->starts.back();
  const std::int64_t first = random.one_in(2) ? 0 : random.between(0, total / 3);
  const std::int64_t count = total - first - (random.one_in(2) ? 0 : random.between(0, total / 3));
  return {count, list, first, random.order(extents.size())};
}

std::int64_t draw_count(Random& random, std::int64_t element) {
  return std::max<std::int64_t>(random.pick({300, 5'000, 40'000, 400'000}) / element, 4);
}

}  // namespace ferry::host::test
