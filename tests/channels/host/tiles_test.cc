// The shapes that take each way of cutting, staging and walking tiles.

#include "kernels/host/tiles.h"

#include <gtest/gtest.h>

#include "kernels/host/mover.h"
#include "kernels/host/tile_plan.h"
#include "tests/channels/host/draw.h"
#include "tests/channels/host/rig.h"

namespace ferry::host::test {
namespace {

TEST(Dense, TilesWhoseSidesSpanTwoAxes) {
  on_every_target(25, [](Random& random) {
    Rig rig(random);
    const std::int64_t size = random.pick({1, 2, 4});
    const Operation operation = random.one_in(2) ? draw_reduction(random) : Operation{size, size};
    const Numbers extents{random.between(64, 1100 / operation.to_size + 64), 2, 70, 2};
    const std::vector<std::size_t> along{0, 1, 2, 3};
    const std::vector<std::size_t> across{2, 3, 1, 0};
    const bool swap = random.one_in(3);
    const Storage from =
        draw_storage(random, extents, swap ? along : across, operation.from_size, Role::source);
    const Storage to =
        draw_storage(random, extents, swap ? across : along, operation.to_size, Role::destination);
    Nest nest{rig.add(from.span), rig.add(to.span), operation.to_size};
    add_axes(nest, extents, from, to, 0, operation.reduction != nullptr);
    return rig.channel_agrees({.shape = Transpose{{nest}}, .reduction = operation.reduction},
                              operation.combine);
  });
}

/// A step of one nest between these layouts, which is large enough for several tiles.
testing::AssertionResult permutation_agrees(Random& random, std::int64_t size,
                                            const Numbers& extents) {
  Rig rig(random);
  const Operation operation = random.one_in(6) ? draw_reduction(random) : Operation{size, size};
  const Storage from = draw_storage(random, extents, random.order(extents.size()),
                                    operation.from_size, Role::source);
  const Storage to = draw_storage(random, extents, random.order(extents.size()), operation.to_size,
                                  Role::destination);
  Nest nest{rig.add(from.span), rig.add(to.span), operation.to_size};
  add_axes(nest, extents, from, to, 0, operation.reduction != nullptr);
  return rig.channel_agrees(
      {.shape = Transpose{{nest}}, .reduction = operation.reduction, .shared = operation.shared},
      operation.combine);
}

TEST(Dense, CellsOfTinyDimensions) {
  on_every_target(300, [](Random& random) {
    const std::int64_t size = random.pick({1, 1, 2, 3, 4, 5, 8, 12});
    Numbers extents;
    for (std::int64_t left = random.pick({3'000, 60'000}) / size; left > 1;
         left /= extents.back()) {
      extents.push_back(random.one_in(5) ? random.between(2, 20) : random.between(2, 5));
    }
    return permutation_agrees(random, size, extents);
  });
}

TEST(Dense, FewPlanesToAndFromChannels) {
  on_every_target(150, [](Random& random) {
    const std::int64_t size = random.pick({1, 1, 2, 3, 4, 6, 8, 16, 24});
    const std::int64_t planes = random.one_in(2) ? random.between(2, 5) : random.between(2, 70);
    return permutation_agrees(random, size,
                              {planes, random.between(20, 90'000 / size / planes + 20), 2});
  });
}

TEST(Dense, BandsOfTilesKeepTheirSeams) {
  on_every_target(12, [](Random& random) {
    const std::int64_t size = random.pick({1, 2, 4, 12});
    return permutation_agrees(
        random, size, {random.between(300, 500) / size, random.between(2'000, 6'000) / size});
  });
}

TEST(Dense, ShortRowsThatEndWithinLinesAreStreamedWhole) {
  on_every_target(40, [](Random& random) {
    Rig rig(random);
    const std::int64_t size = random.pick({2, 4, 8, 12});
    const std::int64_t across = random.between(300, 700) / size | 1;
    const bool has_sliver = random.one_in(2);
    const std::int64_t rows = 32 * random.between(2, 16) + (has_sliver ? random.between(1, 31) : 0);
    const std::int64_t planes = random.between(2, 3);
    const Range span{0, size * across * rows * planes};
    const Nest nest{rig.add(span),
                    rig.add(span),
                    size,
                    {{across, size * rows * planes, size},
                     {rows, size, size * across},
                     {planes, size * rows, size * across * rows}}};
    const Step step{.shape = Transpose{{nest}}, .transfer_bytes = 1 << 30};
    return rig.agrees(step, {}, [&](const Task& task) {
      const Block block = block_of(nest, task);
      // A last tile that takes in a sliver may outgrow the stage.
      EXPECT_TRUE(has_sliver || TilePlan({block, Sink::belt, true}).sink == Sink::belt);
      LockStripes locks;
      const std::int64_t parts = random.pick({1, 2, 7});
      for (std::int64_t part = parts; part-- > 0;) {
        Mover(step, locks).move(block, {part, part + 1, parts});
      }
    });
  });
}

/// Dense but for one pitch, which is rounded up to a multiple of `unit`.
Storage pitched_storage(Random& random, const Numbers& extents, std::int64_t element,
                        std::int64_t unit) {
  Storage storage{Numbers(extents.size()), {0, element}};
  const std::vector<std::size_t> order = random.order(extents.size());
  const std::size_t rounded = order[random.between(1, std::ssize(order) - 1)];
  std::int64_t stride = element;
  for (const std::size_t d : order) {
    storage.strides[d] = d == rounded ? round_up(stride, unit) : stride;
    storage.span.end += (extents[d] - 1) * storage.strides[d];
    stride = storage.strides[d] * extents[d];
  }
  return storage;
}

TEST(Dense, PitchesThatCrowdTheCacheOrKeepToLines) {
  on_every_target(20, [](Random& random) {
    Rig rig(random);
    const std::int64_t size = random.pick({1, 2, 3, 4, 8, 24, 64});
    const auto draw_extent = [&] { return random.one_in(2) ? 64 : random.between(20, 100); };
    Numbers extents{draw_extent(), draw_extent() * (size <= 4 ? random.between(1, 5) : 1)};
    if (size <= 8) extents.push_back(random.between(1, 4));
    const Storage from = pitched_storage(random, extents, size, random.pick({1, 64, 4096}));
    const Storage to = pitched_storage(random, extents, size, random.pick({64, 4096, 4096}));
    Nest nest{rig.add(from.span), rig.add(to.span), size};
    add_axes(nest, extents, from, to, 0, false);
    return rig.channel_agrees({.shape = Pairs{.nests = {nest}}});
  });
}

TEST(Dense, TilesOfLongElements) {
  on_every_target(30, [](Random& random) {
    const std::int64_t size = random.between(200, kTuning.most_tiled_bytes + 50);
    return permutation_agrees(random, size, {random.between(2, 9), 5, random.between(20, 40)});
  });
}

TEST(Dense, LongElementsWithGapsNeedNoBelt) {
  constexpr std::int64_t kSize = 600;
  std::vector<std::byte> from(400 * kSize);
  std::vector<std::byte> to(2 * from.size());
  const Block block{
      to.data(), from.data(), kSize, {{20, 20 * kSize, 2 * kSize}, {20, kSize, 40 * kSize}}};
  LockStripes locks;
  Mover mover({.shape = Pairs{}, .transfer_bytes = 1 << 30}, locks);
  EXPECT_FALSE(move_by_tiles(block, {}, mover));
}

TEST(Dense, FarPlanesThatNeedNoTransposing) {
  on_every_target(60, [](Random& random) {
    Rig rig(random);
    const Operation operation = random.one_in(2) ? draw_reduction(random) : draw_store(random);
    const Numbers extents{random.pick({2, 3, 16, 150}), random.between(2, 40), random.between(2, 5),
                          random.between(2, 2 + 64 / operation.to_size)};
    const std::vector<std::size_t> order{0, 1, 2, 3};
    const Storage from = draw_storage(random, extents, order, operation.from_size, Role::source);
    const Storage to = draw_storage(random, extents, order, operation.to_size, Role::destination);
    Nest nest{rig.add(from.span), rig.add(to.span), operation.to_size};
    add_axes(nest, extents, from, to, 0, operation.reduction != nullptr);
    const Step step{.shape = Pairs{.nests = {nest}},
                    .reduction = operation.reduction,
                    .transfer_bytes = 1 << 30};
    return rig.agrees(step, operation.combine, [&](const Task& task) {
      LockStripes locks;
      Mover(step, locks).move(block_of(nest, task));
    });
  });
}

TEST(Dense, PrefetchingMayStartWithinAShare) {
  on_every_target(4, [](Random& random) {
    Rig rig(random);
    const std::int64_t size = random.pick({4, 12, 40});
    const std::int64_t rows = random.between(100, 300);
    const Numbers extents{rows, 2 * kTuning.least_timed_bytes / size / rows};
    const Storage from = draw_storage(random, extents, {0, 1}, size, Role::source);
    const Storage to = draw_storage(random, extents, {1, 0}, size, Role::destination);
    Nest nest{rig.add(from.span), rig.add(to.span), size};
    add_axes(nest, extents, from, to, 0, false);
    const Step step{.shape = Pairs{.nests = {nest}}};
    return rig.agrees(step, {}, [&](const Task& task) {
      // Only the clock knows that data is far, so the kept plan is told that any tile is slow.
      PlanCache plans;
      const Block block = block_of(nest, task);
      PlanCache::with<TilePlan>(&plans, TileTerms{block, Sink::destination, false},
                                [](TilePlan& plan) { plan.slow_tile = {}; });
      LockStripes locks;
      Mover(step, locks, &plans).move(block);
    });
  });
}

}  // namespace
}  // namespace ferry::host::test
