// Copies, fills and reductions over a list of boxes.

#include <gtest/gtest.h>

#include <algorithm>
#include <utility>

#include "tests/channels/host/draw.h"
#include "tests/channels/host/rig.h"

namespace ferry::host::test {
namespace {

/// A side that is addressed by coordinates, or packed in the order of the points.
Storage draw_walk(Random& random, Numbers extents, const Points& points, std::int64_t element,
                  Role role, Walk& walk) {
  const std::size_t rank = points.order.size();
  const bool packed = random.one_in(3);
  if (packed) {
    std::fill_n(extents.begin(), rank, 1);
    extents[0] = points.count;
  }
  std::vector<std::size_t> order = random.order(extents.size());
  if (!random.one_in(3))
    std::swap(order[0], *std::ranges::find(order, packed ? 0 : points.order[0]));
  Storage storage = draw_storage(random, extents, order, element, role);
  walk.per_coordinate.resize(rank);
  if (packed) {
    walk.per_point = storage.strides[0];
  } else {
    std::copy_n(storage.strides.begin(), rank, walk.per_coordinate.begin());
  }
  return storage;
}

Pairs draw_sparse(Random& random, Rig& rig, const Operation& operation, Role source) {
  const std::size_t rank = random.pick({1, 1, 2, 3, 4});
  Numbers extents = draw_extents(random, rank, draw_count(random, 4 * operation.to_size));
  Pairs pairs{draw_points(random, extents)};
  for (std::int64_t axes = random.between(0, 2); axes > 0; --axes) {
    extents.push_back(random.pick({2, 3, 9}));
  }
  for (std::int64_t nests = random.pick({1, 1, 3}); nests > 0; --nests) {
    Nest nest{.element = operation.to_size};
    const Storage from =
        draw_walk(random, extents, pairs.points, operation.from_size, source, nest.from_walk);
    const Storage to = draw_walk(random, extents, pairs.points, operation.to_size,
                                 Role::destination, nest.to_walk);
    nest.from = rig.add(from.span);
    nest.to = rig.add(to.span);
    add_axes(nest, extents, from, to, rank, operation.reduction != nullptr);
    pairs.nests.push_back(nest);
  }
  return pairs;
}

TEST(Sparse, CopiesFillsAndReductions) {
  on_every_target(120, [](Random& random) {
    Rig rig(random);
    const Operation operation = random.one_in(4) ? draw_reduction(random) : draw_store(random);
    const bool fills = random.one_in(4);
    const Pairs pairs = draw_sparse(random, rig, operation, fills ? Role::constant : Role::source);
    Step step{.shape = pairs, .reduction = operation.reduction, .shared = operation.shared};
    if (fills) step.shape = Fill{pairs.points, pairs.nests, operation.from_size};
    return rig.channel_agrees(step, operation.combine);
  });
}

}  // namespace
}  // namespace ferry::host::test
