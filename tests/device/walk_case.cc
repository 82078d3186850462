#include "tests/device/walk_case.h"

#include <algorithm>
#include <cstring>
#include <initializer_list>
#include <numeric>
#include <set>

namespace ferry::testing {
namespace {

/// A loop of an array, and the stride that it is to be given.
struct Dimension {
  std::int64_t extent;
  std::int64_t* stride;
};

class Generator {
 public:
  Generator(std::uint64_t seed, const Features& features)
      : random_(seed), features_(features), reduces_(features.reduction.table != nullptr) {}

  WalkCase generate() {
    test_.reduction = features_.reduction;
    test_.step.reduction = features_.reduction.table;
    nest_.element = reduces_    ? test_.step.reduction->to_size
                    : one_in(6) ? 1 + below(100)
                                : one_of({1, 1, 2, 3, 4, 4, 8, 8, 12, 16, 32});
    const std::int64_t from_size = reduces_ ? test_.step.reduction->from_size : nest_.element;
    if (features_.boxes) {
      draw_boxes();
    } else if (features_.indirect) {
      points_.count = 1 + below(one_of({4, 300, 5000}));
    }
    draw_axes();
    if (features_.indirect) {
      draw_indirect(from_size);
    } else {
      draw_affine(from_size);
    }
    draw_values(from_size);
    return std::move(test_);
  }

 private:
  std::int64_t below(std::int64_t limit) { return static_cast<std::int64_t>(random_() % limit); }
  bool one_in(std::int64_t odds) { return below(odds) == 0; }
  std::int64_t one_of(std::initializer_list<std::int64_t> values) {
    return values.begin()[below(std::ssize(values))];
  }

  /// Boxes that follow one another along one dimension. A far origin needs 64-bit offsets.
  void draw_boxes() {
    const std::size_t rank = one_of({1, 1, 2, 2, 3, 5});
    const std::size_t lined = below(static_cast<std::int64_t>(rank));
    origin_ = one_in(5) ? std::int64_t{1} << 33 : 0;
    auto list = std::make_shared<BoxList>(BoxList{.rank = rank, .starts = {0}});
    list->reach.assign(rank, origin_);
    points_.order.resize(rank);
    std::iota(points_.order.begin(), points_.order.end(), 0);
    std::shuffle(points_.order.begin(), points_.order.end(), random_);
    const std::int64_t longest = one_of({1, 5, 40, 1500});
    for (const std::int64_t wanted = 1 + below(3000); list->starts.back() < wanted;) {
      std::vector<std::int64_t> box(2 * rank);
      std::int64_t volume = 1;
      for (std::size_t d = 0; d < rank; ++d) {
        box[d] = (d == lined ? list->reach[d] : origin_) + below(2);
        box[rank + d] = 1 + below(d == points_.order[0] && !one_in(4) ? longest : 2);
        list->reach[d] = std::max(list->reach[d], box[d] + box[rank + d]);
        volume *= box[rank + d];
      }
      list->words.insert(list->words.end(), box.begin(), box.end());
      list->starts.push_back(list->starts.back() + volume);
    }
    const std::int64_t total = list->starts.back();
    points_.first = one_in(3) ? below(total) : 0;
    points_.count = one_in(3) ? 1 + below(total - points_.first) : total - points_.first;
    points_.boxes = std::move(list);
  }

  void draw_axes() {
    std::int64_t room = features_.boxes || features_.indirect ? 12000 / points_.count : 30000;
    const std::int64_t longest = points_.count == 1 ? 300 : features_.boxes ? 3 : 40;
    for (std::int64_t rank = below(points_.count == 1 ? 5 : 3); rank > 0 && room > 1; --rank) {
      nest_.axes.push_back({.extent = 2 + below(std::min(room - 1, one_in(2) ? 4 : longest))});
      room /= nest_.axes.back().extent;
    }
  }

  /// Gives the dimensions strides, and returns the offset of element 0 in the slot.
  std::int64_t place(Slot slot, std::vector<Dimension> dimensions, std::int64_t element,
                     bool may_flip) {
    if (one_in(4)) std::shuffle(dimensions.begin(), dimensions.end(), random_);
    Bytes& bytes = test_.slots[slot];
    const std::int64_t unit = one_in(6) ? 1 : element;
    std::int64_t offset = (std::ssize(bytes) + 15) / 16 * 16 + (one_in(2) ? unit * below(9) : 0);
    std::int64_t end = offset + element;
    std::int64_t pitch = one_in(8) ? element + unit * below(3) : element;
    for (const auto& [extent, stride] : dimensions) {
      const bool flips = may_flip && one_in(10);
      *stride = flips ? -pitch : pitch;
      offset += flips ? pitch * (extent - 1) : 0;
      end += pitch * (extent - 1);
      pitch = pitch * extent + (one_in(4) ? unit * below(4) : 0);
    }
    // Atomics on small values reach to the end of their word.
    bytes.resize(reduces_ && slot == kDestination ? (end + 3) / 4 * 4 : end);
    return offset;
  }

  /// The axes go inside or outside the other dimensions.
  std::vector<Dimension> with_axes(std::vector<Dimension> dimensions, std::int64_t Axis::*side) {
    auto at = axes_inside_ ? dimensions.begin() : dimensions.end();
    for (Axis& axis : nest_.axes) at = dimensions.insert(at, {axis.extent, &(axis.*side)}) + 1;
    return dimensions;
  }

  /// An array over the points, packed or by their coordinates.
  Operand place_walk(Slot slot, Walk& walk, std::int64_t element, std::int64_t Axis::*side) {
    std::vector<Dimension> dimensions;
    if (points_.boxes) walk.per_coordinate.assign(points_.boxes->rank, 0);
    if (points_.boxes && !one_in(4)) {
      for (const std::size_t d : points_.order) {
        dimensions.push_back({points_.boxes->reach[d] - origin_, &walk.per_coordinate[d]});
      }
    } else if (points_.boxes || features_.indirect) {
      dimensions.push_back({points_.count, &walk.per_point});
    }
    if (side != nullptr) dimensions = with_axes(dimensions, side);
    std::int64_t offset = place(slot, dimensions, element, slot != kDestination);
    for (const std::int64_t stride : walk.per_coordinate) offset -= origin_ * stride;
    return {slot, offset};
  }

  void draw_affine(std::int64_t from_size) {
    nest_.to = place_walk(kDestination, nest_.to_walk, nest_.element, &Axis::to);
    test_.step.shared = reduces_ && one_in(3);
    if (reduces_ && !nest_.axes.empty() && one_in(6) && nest_.axes[0].extent < 200) {
      nest_.axes[0].to = 0;
      test_.step.repeats = true;
    }
    if (!one_in(4)) {
      nest_.from = place_walk(kSource, nest_.from_walk, from_size, &Axis::from);
      test_.step.shape = Pairs{points_, {nest_}};
      return;
    }
    std::vector<Dimension> fields;
    if (!nest_.axes.empty() && one_in(3)) fields = {{nest_.axes[0].extent, &nest_.axes[0].from}};
    nest_.from = {kSource, place(kSource, fields, from_size, true)};
    test_.step.shape = Fill{points_, {nest_}, std::ssize(test_.slots[kSource])};
  }

  /// Patches side by side along dimension 0, under a tree of one inner node.
  std::shared_ptr<const Target> draw_target(Slot slot, std::int64_t element,
                                            std::int64_t Axis::*side) {
    auto target = std::make_shared<Target>(Target{.rank = std::size_t(one_of({1, 1, 1, 2, 3}))});
    const std::size_t rank = target->tree.rank = target->rank;
    const std::int64_t patches = one_in(3) ? below(6) : 1;
    const std::int64_t room = 1 + 20000 * nest_.element / nest_.bytes();
    Patch patch{.bounds = Box::of(Point::filled(rank, 1)), .strides = Point::filled(rank, 0)};
    std::vector<Dimension> dimensions;
    for (std::size_t d = 0; d < rank; ++d) {
      patch.bounds.lo[d] = one_in(2) ? 0 : below(20) - 5;
      patch.bounds.extents[d] =
          1 + below(rank == 1 ? std::min(room, one_of({20, 2000, 20000})) : 9);
      dimensions.push_back({patch.bounds.extents[d], &patch.strides[d]});
    }
    std::int64_t jump = 0;
    std::int64_t patch_stride = 0;
    const std::int64_t length = one_in(6) ? 1 + below(8) : 0;
    if (length != 0) {
      dimensions[0].extent = length;
      dimensions.push_back({patch.bounds.extents[0] / length + 2, &jump});
    }
    dimensions.push_back({std::max<std::int64_t>(patches, 1), &patch_stride});
    patch.corner = {slot, place(slot, with_axes(dimensions, side), element, slot == kSource)};
    if (length != 0) block(patch, length, jump);

    std::vector<std::int64_t>& words = target->tree.words;
    const auto add_node = [&](const Box& box, std::int64_t skip, std::int64_t leaf) {
      words.insert(words.end(), box.lo.begin(), box.lo.end());
      words.insert(words.end(), box.extents.begin(), box.extents.end());
      words.insert(words.end(), {skip, leaf});
    };
    Box all = patch.bounds;
    all.extents[0] *= 2 * patches;
    if (patches > 0) add_node(all, patches + 1, BoxTree::kInner);
    for (std::int64_t number = 0; number < patches; ++number) {
      add_node(patch.bounds, number + 2, number);
      target->patches.push_back(patch);
      patch.bounds.lo[0] += patch.bounds.extents[0] + below(2);
      patch.corner.offset += patch_stride;
    }
    return target;
  }

  /// Makes dimension 0 go through blocks that lie `pitch` apart, forwards or backwards.
  void block(Patch& patch, std::int64_t length, std::int64_t pitch) {
    const Blocking blocking{0, length, pitch - length * patch.strides[0], below(length),
                            one_of({1, -1})};
    patch.corner.offset += blocking.phase * patch.strides[0];
    if (blocking.step < 0) patch.corner.offset += (patch.bounds.extents[0] / length + 1) * pitch;
    patch.strides[0] *= blocking.step;
    patch.blocking = blocking;
  }

  /// An index, or a range, that is mostly good.
  void write_index(std::byte* at, const Lookup& lookup, std::int64_t bad_odds) {
    const Target& target = *lookup.target;
    const std::int64_t size = size_of(lookup.scalar);
    const Box box = target.patches.empty()
                        ? Box::of(Point::filled(target.rank, 3))
                        : target.patches[below(std::ssize(target.patches))].bounds;
    for (std::size_t d = 0; d < target.rank; ++d) {
      std::int64_t first = box.lo[d] + below(box.extents[d]);
      std::int64_t last = first + below(target.rank == 1 ? 30 : 4) - 1;
      if (one_in(bad_odds)) first = one_of({-1, box.lo[d] - 1, first + (1LL << 32), INT64_MIN});
      if (one_in(bad_odds * 8)) last = one_of({-1, INT64_MAX});
      std::memcpy(at + d * size, &first, size);
      if (lookup.ranges) std::memcpy(at + (target.rank + d) * size, &last, size);
    }
  }

  Lookup draw_lookup(Slot slot, std::shared_ptr<const Target> target) {
    Lookup lookup{.scalar = static_cast<Scalar>(static_cast<int>(Scalar::int32) + below(4)),
                  .target = std::move(target)};
    const auto bytes = static_cast<std::int64_t>(lookup.target->rank) * size_of(lookup.scalar);
    const std::int64_t bad_odds = one_of({10, 1000, 1 << 30});
    Bytes& indices = test_.slots[slot];
    if (one_in(4)) {
      Ranges ranges{.count = below(one_of({3, 300, 3000})),
                    .first_entry = one_in(2) ? below(500) : 0};
      lookup.index = {slot, place(slot, {{ranges.count + 1, &ranges.stride}}, 2 * bytes, true)};
      lookup.walk.per_point = 1;
      lookup.ranges = ranges;
      for (std::int64_t i = 0; i < ranges.count; ++i) {
        write_index(&indices[lookup.index.offset + i * ranges.stride], lookup, bad_odds);
      }
      return lookup;
    }
    lookup.index = place_walk(slot, lookup.walk, bytes, nullptr);
    for (std::int64_t number = 0; number < points_.count; ++number) {
      write_index(&indices[lookup.index.offset + walked(lookup.walk, points_, number)], lookup,
                  bad_odds);
    }
    return lookup;
  }

  void draw_indirect(std::int64_t from_size) {
    const std::int64_t sides = 1 + below(3);
    Indirect step{.points = points_, .counts_bad = one_in(2), .reads_zeros = one_in(3)};
    if ((sides & 1) != 0) {
      step.gather = draw_lookup(kGatherIndices, draw_target(kSource, from_size, &Axis::from));
    } else {
      nest_.from = place_walk(kSource, nest_.from_walk, from_size, &Axis::from);
    }
    if ((sides & 2) != 0) {
      step.scatter =
          draw_lookup(kScatterIndices, draw_target(kDestination, nest_.element, &Axis::to));
    } else {
      nest_.to = place_walk(kDestination, nest_.to_walk, nest_.element, &Axis::to);
    }
    step.nest = nest_;
    if (!reduces_ && one_in(20)) step.nest = {.from = nest_.from, .to = nest_.to};
    test_.step.shape = step;
    std::set<std::int64_t> reached;
    visit_elements(test_, [&](std::int64_t to, std::int64_t) {
      test_.step.repeats |= !reached.insert(to).second;
    });
    test_.step.repeats |= step.scatter && one_in(3);
    test_.step.shared = reduces_ && one_in(3);
  }

  void draw_values(std::int64_t from_size) {
    for (const Slot slot : {kSource, kDestination}) {
      std::uint64_t state = random_();
      for (std::byte& byte : test_.slots[slot]) {
        byte = static_cast<std::byte>((state = state * 6364136223846793005 + 1) >> 56);
      }
    }
    const auto& draw = features_.reduction.draw;
    if (!draw) return;
    visit_elements(test_, [&](std::int64_t to, std::int64_t from) {
      draw(random_, &test_.slots[kDestination][to], nest_.element);
      if (from >= 0) draw(random_, &test_.slots[kSource][from], from_size);
    });
  }

  std::mt19937_64 random_;
  const Features& features_;
  bool reduces_;
  bool axes_inside_ = one_in(2);
  std::int64_t origin_ = 0;
  WalkCase test_;
  Points points_;
  Nest nest_;
};

}  // namespace

WalkCase random_case(std::uint64_t seed, const Features& features) {
  return Generator(seed, features).generate();
}

}  // namespace ferry::testing
