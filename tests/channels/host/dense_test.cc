// Pairs, transposes, fills and their reductions, over one box.

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "kernels/host/mover.h"
#include "kernels/host/plan_cache.h"
#include "kernels/host/records.h"
#include "tests/channels/host/draw.h"
#include "tests/channels/host/rig.h"

namespace ferry::host::test {
namespace {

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

}  // namespace
}  // namespace ferry::host::test
