#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>

#include "tests/channels/host/draw.h"
#include "tests/channels/host/rig.h"

namespace ferry::host::test {
namespace {

/// Draws one side of an indirect step. Dimension 0 of `rows` numbers the points; the rest are the
/// axes of the nest.
class SideDrawer {
 public:
  SideDrawer(Random& random, Rig& rig, const Points& points, Numbers rows, std::int64_t element)
      : random_(random), rig_(rig), points_(points), rows_(std::move(rows)), element_(element) {}

  Storage direct(Role role, Operand& operand, Walk& walk) {
    Numbers extents = rows_;
    extents[0] = entries();
    Storage storage = draw_storage(random_, extents, random_.order(extents.size()), element_, role);
    operand = rig_.add(storage.span);
    walk = walk_of(storage.strides[0]);
    return storage;
  }

  Storage indirect(std::optional<Lookup>& made) {
    Lookup lookup{.scalar =
                      random_.pick({Scalar::int32, Scalar::uint32, Scalar::int64, Scalar::uint64})};
    const bool is_signed = lookup.scalar == Scalar::int32 || lookup.scalar == Scalar::int64;
    const std::size_t rank = random_.pick({1, 1, 1, 2, 3, 4});
    extents_ =
        draw_extents(random_, rank, random_.one_in(3) ? 20 : random_.between(1, 2 * points_.count));
    lo_ = Numbers(rank, is_signed ? random_.between(-9, 9) : 3);
    Storage storage = draw_target(lookup);
    stray_ = random_.pick({0, 0, 2, 500});
    random_.one_in(3) ? draw_ranges(lookup) : draw_indices(lookup);
    made = lookup;
    return storage;
  }

 private:
  std::int64_t entries() const {
    if (!points_.boxes) return points_.count;
    const Numbers& reach = points_.boxes->reach;
    return std::accumulate(reach.begin(), reach.end(), std::int64_t{1}, std::multiplies());
  }

  /// Over `entries()` items, `stride` apart.
  Walk walk_of(std::int64_t stride) {
    Walk walk{.per_coordinate = Numbers(points_.order.size())};
    if (!points_.boxes || random_.one_in(3)) {
      walk.per_point = stride;
      return walk;
    }
    for (std::size_t d = 0; d < walk.per_coordinate.size(); ++d) {
      walk.per_coordinate[d] = stride;
      stride *= points_.boxes->reach[d];
    }
    return walk;
  }

  /// Slices of one array along dimension 0, each in a slot of its own, and some left out.
  Storage draw_target(Lookup& lookup) {
    Numbers extents = extents_;
    extents.insert(extents.end(), rows_.begin() + 1, rows_.end());
    Storage storage =
        draw_storage(random_, extents, random_.order(extents.size()), element_, Role::destination);
    const std::size_t rank = extents_.size();
    auto target = std::make_shared<Target>(Target{.rank = rank, .tree = {.rank = rank}});
    const std::int64_t slices = std::min<std::int64_t>(random_.pick({1, 1, 5}), extents_[0]);
    Numbers leaves;
    for (std::int64_t s = 0; s < slices; ++s) {
      if (random_.one_in(12)) continue;
      const std::int64_t begin = s * extents_[0] / slices;
      Patch patch{{lo_, extents_}, {}, std::span<const std::int64_t>(storage.strides).first(rank)};
      patch.bounds.lo[0] += begin;
      patch.bounds.extents[0] = (s + 1) * extents_[0] / slices - begin;
      Range span = storage.span;
      if (random_.one_in(6)) {
        const std::int64_t length = patch.bounds.extents[0] / 2 + 1;
        patch.blocking = {0, length, span.end - span.begin, 0, random_.pick({1, -1})};
        span = {span.begin - 2 * patch.blocking->jump, span.end + 2 * patch.blocking->jump};
      }
      patch.corner = rig_.add(span);
      leaves.insert(leaves.end(), patch.bounds.lo.begin(), patch.bounds.lo.end());
      leaves.insert(leaves.end(), patch.bounds.extents.begin(), patch.bounds.extents.end());
      leaves.insert(leaves.end(), {std::ssize(target->patches) + 2, std::ssize(target->patches)});
      target->patches.push_back(patch);
    }
    Numbers& words = target->tree.words;
    words = lo_;
    words.insert(words.end(), extents_.begin(), extents_.end());
    words.insert(words.end(), {std::ssize(target->patches) + 1, BoxTree::kInner});
    words.insert(words.end(), leaves.begin(), leaves.end());
    lookup.target = target;
    storage.strides.erase(storage.strides.begin() + 1,
                          storage.strides.begin() + std::ssize(extents_));
    return storage;
  }

  bool strays() { return stray_ != 0 && random_.one_in(stray_); }
  std::int64_t draw_coordinate(std::size_t d) {
    return lo_[d] + random_.between(0, extents_[d] - 1);
  }

  /// Puts groups of `group` numbers into a new slot, and returns their stride.
  std::int64_t store(const Numbers& numbers, std::int64_t group, Lookup& lookup) {
    const std::int64_t size = size_of(lookup.scalar);
    const std::int64_t stride = group * size + random_.pick({0, 0, 3});
    const std::int64_t groups = std::ssize(numbers) / group;
    lookup.index = rig_.add({0, groups == 0 ? 1 : (groups - 1) * stride + group * size});
    for (std::int64_t i = 0; i < std::ssize(numbers); ++i) {
      std::byte* const at = &rig_.bytes(lookup.index)[i / group * stride + i % group * size];
      const auto narrow = static_cast<std::int32_t>(numbers[i]);
      std::memcpy(at, size == 4 ? static_cast<const void*>(&narrow) : &numbers[i], size);
    }
    return stride;
  }

  void draw_indices(Lookup& lookup) {
    Numbers numbers;
    for (std::int64_t i = 0; i < entries(); ++i) {
      for (std::size_t d = 0; d < lo_.size(); ++d) {
        numbers.push_back(strays() ? random_.pick<std::int64_t>({lo_[d] - 1, lo_[d] + extents_[d],
                                                                 -1, INT64_MIN, INT64_MAX})
                                   : draw_coordinate(d));
      }
    }
    lookup.walk = walk_of(store(numbers, std::ssize(lo_), lookup));
  }

  void draw_ranges(Lookup& lookup) {
    const std::size_t rank = lo_.size();
    const std::int64_t longest = rank == 1 ? random_.pick({2, 30, 2000}) : 3;
    const std::int64_t first_entry = random_.pick({0, 77});
    Numbers numbers;
    for (std::int64_t missing = first_entry + entries() + random_.between(-9, 9); missing > 0;) {
      Numbers ends(2 * rank);
      std::int64_t length = 1;
      for (std::size_t d = 0; d < rank; ++d) {
        ends[d] = draw_coordinate(d);
        ends[rank + d] = ends[d] + random_.between(-1, longest);
        if (!strays()) ends[rank + d] = std::min(ends[rank + d], lo_[d] + extents_[d] - 1);
        length *= ends[rank + d] + 1 - ends[d];
      }
      numbers.insert(numbers.end(), ends.begin(), ends.end());
      missing -= length;
    }
    const std::int64_t group = 2 * std::ssize(lo_);
    lookup.ranges = {std::ssize(numbers) / group, store(numbers, group, lookup), first_entry};
    lookup.walk = walk_of(1);
  }

  Random& random_;
  Rig& rig_;
  const Points& points_;
  Numbers rows_;
  std::int64_t element_;
  Numbers lo_;
  Numbers extents_;
  std::int64_t stray_ = 0;  ///< One coordinate in this many leaves the target; with 0, none.
};

testing::AssertionResult random_step_agrees(Random& random, const Operation& operation) {
  Rig rig(random);
  Numbers rows{1};
  for (std::int64_t axes = random.pick({0, 0, 1, 2}); axes > 0; --axes) {
    rows.push_back(random.pick({2, 3, 10, 70}));
  }
  const std::int64_t row =
      std::accumulate(rows.begin(), rows.end(), operation.to_size, std::multiplies());
  const std::int64_t count =
      std::clamp<std::int64_t>(200'000 / row, 3, random.pick({40, 3000, 12'000}));

  Indirect step{.points = {count}, .nest = {.element = operation.to_size}};
  if (random.one_in(3))
    step.points = draw_points(random, draw_extents(random, random.between(1, 3), count));
  const std::int64_t sides = random.between(1, 3);
  SideDrawer source(random, rig, step.points, rows, operation.from_size);
  SideDrawer destination(random, rig, step.points, rows, operation.to_size);
  Nest& nest = step.nest;
  const Storage from = (sides & 1) != 0 ? source.indirect(step.gather)
                                        : source.direct(Role::source, nest.from, nest.from_walk);
  const Storage to = (sides & 2) != 0
                         ? destination.indirect(step.scatter)
                         : destination.direct(Role::destination, nest.to, nest.to_walk);
  add_axes(nest, rows, from, to, 1, operation.reduction != nullptr);
  step.reads_zeros = step.gather && random.one_in(4);
  step.counts_bad = !step.reads_zeros && !random.one_in(4);
  if (!operation.reduction && random.one_in(20)) nest.element = 0;
  return rig.channel_agrees({.shape = step,
                             .reduction = operation.reduction,
                             .shared = operation.shared,
                             .repeats = step.scatter.has_value()},
                            operation.combine);
}

TEST(Indirect, Stores) {
  on_every_target(150,
                  [](Random& random) { return random_step_agrees(random, draw_store(random)); });
}

TEST(Indirect, Reductions) {
  on_every_target(
      80, [](Random& random) { return random_step_agrees(random, draw_reduction(random)); });
}

TEST(Indirect, ARangeOfEveryIntegerSuppliesBadEntries) {
  using Limits = std::numeric_limits<std::int64_t>;
  std::array<std::int64_t, 6> ranges{
      1, 2, Limits::min(), Limits::max(), Limits::min(), Limits::max()};
  std::array<std::uint8_t, 4> from{10, 11, 12, 13};
  std::array<std::uint8_t, 5> to{};
  const auto target = std::make_shared<Target>(Target{1, {{Box::of({4}), {0, 0}, {1}}}});
  const Step step{
      .shape = Indirect{
          .points = {5},
          .nest = {.to = {1, 0}, .element = 1, .to_walk = {1}},
          .gather =
              Lookup{.index = {2, 0}, .walk = {1}, .ranges = Ranges{3, 16, 0}, .target = target},
          .counts_bad = true}};
  const std::array bases{reinterpret_cast<std::byte*>(from.data()),
                         reinterpret_cast<std::byte*>(to.data()),
                         reinterpret_cast<std::byte*>(ranges.data())};
  Task task{.step = &step, .bases = bases.data()};
  IdleWorkers workers(2, false);
  const auto channel = test_channel(workers);
  channel->accept(std::array{&task}, false);
  finish(*channel, 1, 1);
  EXPECT_EQ(to, (std::array<std::uint8_t, 5>{11, 12, 0, 0, 0}));
  EXPECT_EQ(task.bad.count, 3);
  EXPECT_EQ(task.bad.first, 2);
}

}  // namespace
}  // namespace ferry::host::test
