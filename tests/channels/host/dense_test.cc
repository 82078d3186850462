// Pairs, transposes, fills and their reductions, over one box or a list.

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "kernels/host/mover.h"
#include "kernels/host/records.h"
#include "kernels/host/tile_plan.h"
#include "kernels/host/tiles.h"
#include "tests/channels/host/draw.h"
#include "tests/channels/host/rig.h"

namespace ferry::host::test {
namespace {

std::int64_t draw_count(Random& random, std::int64_t element) {
  return std::max<std::int64_t>(random.pick({300, 5'000, 40'000, 400'000}) / element, 4);
}

Nest draw_nest(Random& random, Rig& rig, const Operation& operation, Role source,
               Role destination = Role::destination) {
  const std::size_t rank = random.pick({1, 2, 2, 2, 3, 3, 4, 6, 12});
  const Numbers extents = draw_extents(random, rank, draw_count(random, operation.to_size));
  const std::vector<std::size_t> order = random.order(rank);
  const Storage to = draw_storage(random, extents, order, operation.to_size, destination);
  const Storage from = draw_storage(random, extents, random.one_in(4) ? order : random.order(rank),
                                    operation.from_size, source);
  Nest nest{rig.add(from.span), rig.add(to.span), operation.to_size};
  add_axes(nest, extents, from, to, 0, operation.reduction != nullptr);
  return nest;
}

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

Transpose draw_table(Random& random, Rig& rig) {
  const bool padded = random.one_in(3);
  const bool small = random.one_in(2);
  const std::int64_t widest = random.pick({2, 4, 8, 10});
  std::vector<Member> members(random.pick({2, 3, 9, 70}));
  std::int64_t record = 0;
  for (Member& member : members) {
    member = {record, small ? random.between(1, widest) : draw_store(random).to_size};
    record += member.size + (padded ? random.between(0, 3) : 0);
  }
  const std::size_t rank = random.pick({1, 1, 2, 3, 4});
  const Numbers extents = draw_extents(random, rank, draw_count(random, record));
  const std::vector<std::size_t> to_order = random.order(rank);
  const std::vector<std::size_t> from_order = random.one_in(2) ? to_order : random.order(rank);
  const bool unpacks = random.one_in(2);
  // A side is dense along its first dimension, and a source may run backwards along the others.
  const auto strides_of = [&](std::int64_t stride, bool is_source, Range& span) {
    Numbers strides(rank);
    const std::int64_t padding = random.pick<std::int64_t>({0, stride, 3});
    const std::vector<std::size_t>& order = is_source ? from_order : to_order;
    for (const std::size_t d : order) {
      strides[d] = is_source && d != order[0] && padded && extents[d] % 3 == 0 ? -stride : stride;
      (strides[d] < 0 ? span.begin : span.end) += (extents[d] - 1) * strides[d];
      stride = stride * extents[d] + padding;
    }
    return strides;
  };

  Transpose table{.records_in_source = unpacks};
  Range span{0, members.back().offset + members.back().size};
  const Numbers record_strides = strides_of(record, unpacks, span);
  const Operand records = rig.add(span);
  for (const auto [offset, size] : members) {
    span = {0, size};
    const Numbers array_strides = strides_of(size, !unpacks, span);
    Nest nest{{records.slot, records.offset + offset}, rig.add(span), size};
    for (const std::size_t d : to_order) {
      Axis axis{extents[d], record_strides[d], array_strides[d]};
      if (!unpacks) std::swap(axis.from, axis.to);
      nest.axes.push_back(axis);
    }
    if (!unpacks) std::swap(nest.from, nest.to);
    table.nests.push_back(nest);
  }
  return table;
}

TEST(Dense, AnyPortionsOfABlockMakeUpTheWhole) {
  on_every_target(600, [](Random& random) {
    Rig rig(random);
    const Nest nest = draw_nest(random, rig, draw_store(random), Role::source);
    const Step step{.shape = Pairs{.nests = {nest}},
                    .transfer_bytes = random.pick({0, 1 << 20, 1 << 30, 1 << 30})};
    return rig.agrees(step, {}, [&](const Task& task) {
      LockStripes locks;
      const std::int64_t parts = random.pick({1, 2, 7});
      for (const std::size_t part : random.order(parts)) {
        const auto begin = static_cast<std::int64_t>(part);
        Mover(step, locks).move(block_of(nest, task), {begin, begin + 1, parts});
      }
    });
  });
}

TEST(Dense, KeptPlansServeOtherAddressesAndPortions) {
  on_every_target(6, [](Random& random) {
    PlanCache plans;
    LockStripes locks;
    const std::uint64_t first_shape = random.bits();
    for (int turn = 0; turn < 40; ++turn) {
      // A few more shapes than the cache holds, of which the first come most often.
      Random shape(first_shape + random.between(0, random.pick({1, 1, 9})));
      Rig rig(random);
      const Transpose table =
          shape.one_in(2) ? draw_table(shape, rig)
                          : Transpose{{draw_nest(shape, rig, draw_store(shape), Role::source)}};
      const Step step{.shape = table, .transfer_bytes = random.pick({0, 1 << 30})};
      const std::int64_t parts = random.pick({1, 3});
      const testing::AssertionResult result = rig.agrees(step, {}, [&](const Task& task) {
        for (std::int64_t part = 0; part < parts; ++part) {
          Mover mover(step, locks, &plans);
          const Portion portion{part, part + 1, parts};
          table.nests.size() > 1 ? move_records(table, task, portion, mover)
                                 : mover.move(block_of(table.nests[0], task), portion);
        }
      });
      if (!result) return result;
    }
    return testing::AssertionSuccess();
  });
}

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

TEST(Dense, RunsWhoseDestinationLeadsWithinAPage) {
  on_every_target(60, [](Random& random) {
    Rig rig(random);
    const std::int64_t bytes = random.between(1, random.pick({200, 3'000, 100'000}));
    const std::int64_t rows = random.pick({1, 1, 7});
    const std::int64_t pitch = bytes + random.between(1, 100);
    const std::int64_t apart =
        round_up(rows * pitch, 4096) + random.between(1, kTuning.aliased_bytes);
    const Operand from = rig.add({0, apart + (rows - 1) * pitch + bytes});
    Nest nest{from, {from.slot, from.offset + apart}, bytes};
    if (rows > 1) nest.axes.push_back({rows, pitch, pitch});
    return rig.channel_agrees({.shape = Pairs{.nests = {nest}}});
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

TEST(Dense, BatchesOfUnevenPairs) {
  on_every_target(12, [](Random& random) {
    Rig rig(random);
    Pairs pairs;
    for (std::int64_t count = random.pick({1, 4}); count > 0; --count) {
      pairs.nests.push_back(draw_nest(random, rig, draw_store(random), Role::source));
    }
    for (std::int64_t count = random.pick({0, 300}); count > 0; --count) {
      const Range span{0, random.between(1, 500)};
      pairs.nests.push_back({rig.add(span), rig.add(span), span.end});
    }
    return rig.channel_agrees({.shape = pairs});
  });
}

TEST(Dense, FillsOfAnyPeriod) {
  on_every_target(100, [](Random& random) {
    Rig rig(random);
    const std::int64_t size =
        random.one_in(8) ? random.between(900, 70'000) : draw_store(random).to_size;
    const Nest nest = draw_nest(random, rig, {size, size}, Role::constant);
    return rig.channel_agrees({.shape = Fill{.nests = {nest}, .value_size = size}});
  });
}

TEST(Dense, LongFillsOfShortValues) {
  on_every_target(8, [](Random& random) {
    Rig rig(random);
    const std::int64_t size = random.pick({1, 2, 4, 8, 3, 24, 140, 1023});
    const std::int64_t count = kTuning.string_fill_bytes / size + random.between(1, 100);
    const std::int64_t skew = random.between(0, kLine);
    Nest nest{rig.add({0, size}), rig.add({0, count * size + skew}), size, {{count, 0, size}}};
    nest.to.offset += random.pick<std::int64_t>({0, skew});
    const Step step{.shape = Fill{.nests = {nest}, .value_size = size}};
    return rig.agrees(step, {}, [&](Task& task) {
      LockStripes locks;
      Mover(step, locks).move(block_of(nest, task));
    });
  });
}

TEST(Dense, TablesOfUnlikeFields) {
  on_every_target(160, [](Random& random) {
    Rig rig(random);
    return rig.channel_agrees({.shape = draw_table(random, rig)});
  });
}

/// Records have no padding, and the arrays have one shape, so that rows can be staged, joined
/// across gaps, and folded.
TEST(Dense, TablesWithShortOrPermutedRows) {
  on_every_target(250, [](Random& random) {
    Rig rig(random);
    Numbers sizes(random.pick({2, 2, 3, 5, 12, 30}));
    for (std::int64_t& size : sizes) size = random.between(1, random.pick({2, 4, 8, 8, 33}));
    const std::int64_t record = std::reduce(sizes.begin(), sizes.end());
    Numbers extents{random.between(2, random.pick({9, 40, 300})), random.between(1, 5)};
    const std::int64_t left = random.pick({3'000, 150'000}) / (extents[0] * extents[1] * record);
    extents.insert(extents.begin() + random.between(1, 2), random.between(2, left + 9));

    const bool unpacks = random.one_in(2);
    // In items, the last being the number of them that the side spans.
    const auto draw_pitches = [&](const std::vector<std::size_t>& order, bool is_source) {
      Numbers pitches(4);
      std::int64_t pitch = 1;
      for (const std::size_t d : order) {
        pitches[3] += (extents[d] - 1) * pitch;
        pitches[d] = std::exchange(pitch, pitch * extents[d]);
        if (random.one_in(is_source ? 2 : 5)) pitch += random.between(1, 2 * extents[d]);
        if (d == order[0] && random.one_in(12)) pitch = round_up(pitch, 1024);
      }
      ++pitches[3];
      return pitches;
    };
    const std::vector<std::size_t> in_order{0, 1, 2};
    const Numbers in_arrays = draw_pitches(in_order, !unpacks);
    const Numbers in_records = draw_pitches(random.one_in(2) ? in_order : random.order(3), unpacks);

    Operand field = rig.add({0, in_records[3] * record});
    Transpose table{.records_in_source = unpacks};
    for (const std::int64_t size : sizes) {
      const Operand array = rig.add({0, in_arrays[3] * size});
      Nest nest{unpacks ? field : array, unpacks ? array : field, size};
      for (std::size_t d = 0; d < extents.size(); ++d) {
        Axis axis{extents[d], in_records[d] * record, in_arrays[d] * size};
        if (!unpacks) std::swap(axis.from, axis.to);
        nest.axes.push_back(axis);
      }
      table.nests.push_back(nest);
      field.offset += size;
    }
    return rig.channel_agrees({.shape = table});
  });
}

TEST(Dense, Reductions) {
  on_every_target(150, [](Random& random) {
    Rig rig(random);
    const Operation operation = draw_reduction(random);
    // Strides of 0 in the destination make it repeat.
    const Nest nest =
        draw_nest(random, rig, operation, random.pick({Role::source, Role::source, Role::constant}),
                  random.pick({Role::destination, Role::source, Role::source, Role::constant}));
    return rig.channel_agrees({.shape = Pairs{.nests = {nest}},
                               .reduction = operation.reduction,
                               .shared = operation.shared,
                               .repeats = !nest.axes.empty() && nest.axes[0].to == 0},
                              operation.combine);
  });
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
