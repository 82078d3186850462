#pragma once

// Seeded random dense steps. Slot 0 is the source and slot 1 the destination.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <random>
#include <vector>

#include "ferry/channel/step.h"

namespace ferry::testing {

/// Sorts and merges a nest's axes, as the planner does.
inline Nest simplified(Nest nest) {
  std::vector<Axis> axes = std::move(nest.axes);
  std::erase_if(axes, [](const Axis& axis) { return axis.extent == 1; });
  std::sort(axes.begin(), axes.end(), [](const Axis& a, const Axis& b) { return a.to < b.to; });
  nest.axes.clear();
  for (const Axis& axis : axes) {
    Axis* const last = nest.axes.empty() ? nullptr : &nest.axes.back();
    if (last == nullptr && axis.from == nest.element && axis.to == nest.element) {
      nest.element *= axis.extent;
    } else if (last != nullptr && axis.from == last->from * last->extent &&
               axis.to == last->to * last->extent) {
      last->extent *= axis.extent;
    } else {
      nest.axes.push_back(axis);
    }
  }
  return nest;
}

/// Lays nests out one after another in the two slots.
class DenseCases {
 public:
  explicit DenseCases(std::uint64_t seed) : random_(seed) {}

  std::int64_t below(std::int64_t limit) { return static_cast<std::int64_t>(random_() % limit); }
  bool one_in(std::int64_t odds) { return below(odds) == 0; }
  std::int64_t one_of(std::initializer_list<std::int64_t> values) {
    return values.begin()[below(std::ssize(values))];
  }

  std::int64_t source_bytes() const { return source_.used; }
  std::int64_t destination_bytes() const { return destination_.used; }

  std::int64_t element() {
    return one_in(4) ? 1 + below(300) : one_of({1, 1, 2, 3, 4, 4, 8, 12, 16, 24});
  }

  /// A copy of about `bytes`, with gaps, flips and repeats of the source now and then.
  Nest copy(std::int64_t bytes, bool permuted) {
    Nest nest{.element = element()};
    nest.axes = axes(bytes / nest.element, one_in(6) ? 1 + below(14) : 1 + below(4));
    nest.to = place(destination_, nest.axes, &Axis::to, nest.element);
    if (permuted) std::shuffle(nest.axes.begin(), nest.axes.end(), random_);
    nest.from = place(source_, nest.axes, &Axis::from, nest.element);
    for (Axis& axis : nest.axes) {
      if (one_in(8)) flip_source(nest, axis);
      if (axis.from > 0 && one_in(20)) axis.from = 0;
    }
    return simplified(nest);
  }

  /// A fill of about `bytes`, in which any axis may go along fields.
  Nest fill(std::int64_t bytes) {
    Nest nest{.element = one_in(12) ? 1 + below(6000) : element()};
    nest.axes = axes(bytes / nest.element, 1 + below(4));
    nest.to = place(destination_, nest.axes, &Axis::to, nest.element);
    nest.from = {0, source_.used};
    std::int64_t size = nest.element;
    for (Axis& axis : nest.axes) {
      if (axis.extent > 100 || !one_in(4)) continue;
      axis.from = size;
      size *= axis.extent;
      if (one_in(3)) flip_source(nest, axis);
    }
    source_.used += size;
    return simplified(nest);
  }

  /// A table of about `bytes` of unlike fields. Its arrays have one shape, or each its own.
  Transpose table(std::int64_t bytes, bool permuted) {
    Transpose table{.records_in_source = one_in(2)};
    const std::int64_t fields = one_in(10) ? 40 + below(60) : 2 + below(8);
    const bool padded = one_in(2);
    const std::int64_t unit = one_of({1, 1, 2, 4, 8, 16});
    std::vector<std::int64_t> offsets;
    std::int64_t record = 0;
    for (std::int64_t i = 0; i < fields; ++i) {
      table.nests.push_back(
          {.element = unit * (one_in(10) ? 1 + below(40) : one_of({1, 2, 3, 4, 8}))});
      offsets.push_back(record);
      record += table.nests.back().element + (padded && one_in(2) ? unit * below(12) : 0);
    }

    const bool forward = table.records_in_source;
    const auto record_stride = forward ? &Axis::from : &Axis::to;
    std::vector<Axis> shape = axes(bytes / record, 1 + below(3));
    const Operand records = place(forward ? source_ : destination_, shape, record_stride, record);
    const auto array_stride = forward ? &Axis::to : &Axis::from;
    if (permuted) std::shuffle(shape.begin(), shape.end(), random_);
    Slot unused;
    place(unused, shape, array_stride, 1, false);
    const bool alike = !one_in(4);
    // The source may run backwards along any axis but its fastest.
    const std::int64_t fastest = forward ? record : 1;
    std::vector<bool> flipped;
    flipped.reserve(shape.size());
    for (const Axis& axis : shape) flipped.push_back(axis.from != fastest && one_in(4));
    for (std::int64_t i = 0; i < fields; ++i) {
      Nest& nest = table.nests[i];
      nest.axes = shape;
      (forward ? nest.from : nest.to) = {records.slot, records.offset + offsets[i]};
      Slot& arrays = forward ? destination_ : source_;
      Operand& array = forward ? nest.to : nest.from;
      array = place(arrays, nest.axes, array_stride, nest.element, false);
      for (std::size_t k = 0; alike && k < shape.size(); ++k) {
        nest.axes[k].*array_stride = shape[k].*array_stride * nest.element;
        arrays.used = array.offset + shape[k].extent * nest.axes[k].*array_stride;
      }
      for (std::size_t k = 0; k < shape.size(); ++k) {
        if (flipped[k]) flip_source(nest, nest.axes[k]);
      }
      std::sort(nest.axes.begin(), nest.axes.end(),
                [](const Axis& a, const Axis& b) { return a.to < b.to; });
    }
    return table;
  }

  /// Two fields out of squares of four records, transposed and flipped. The arrays' pitches differ,
  /// so boxes decline it and lines are tried.
  Transpose backward_table() {
    constexpr std::int64_t kSquares = 50;
    const std::int64_t first = one_of({1, 4});
    const std::int64_t record = first * one_of({3, 4});
    const auto field = [&](std::int64_t offset, std::int64_t size, std::int64_t pitch) {
      const Operand array{destination_.number, destination_.used};
      destination_.used += kSquares * 2 * pitch;
      return Nest{{source_.number, 2 * record + offset},
                  array,
                  size,
                  {{2, -2 * record, size}, {2, record, pitch}, {kSquares, 4 * record, 2 * pitch}}};
    };
    source_.used = kSquares * 4 * record;
    const std::int64_t second = record - first;
    return {{field(0, first, 2 * first), field(first, second, 3 * second)}, true};
  }

 private:
  struct Slot {
    std::uint32_t number = 0;
    std::int64_t used = 0;
  };

  /// Axes of at least 2 steps each, with about so many points in all.
  std::vector<Axis> axes(std::int64_t points, std::int64_t rank) {
    std::vector<Axis> made;
    for (; rank > 0 && (made.empty() || points > 1); --rank) {
      const double fair = std::pow(static_cast<double>(points), 1.0 / static_cast<double>(rank));
      auto extent = rank == 1 ? points : below(2 * static_cast<std::int64_t>(fair) + 1);
      if (one_in(5)) extent = below(5);
      if (one_in(3)) extent = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(extent));
      made.push_back({.extent = std::max<std::int64_t>(extent, 2)});
      points /= made.back().extent;
    }
    return made;
  }

  /// Gives one side strides in the order of `axes`, and a place in its slot.
  Operand place(Slot& slot, std::vector<Axis>& axes, std::int64_t Axis::*side, std::int64_t element,
                bool may_step = true) {
    const std::int64_t start =
        one_in(2) ? (slot.used + 127) / 128 * 128 : slot.used + one_of({1, element}) * below(16);
    std::int64_t span = element;
    std::int64_t pitch = may_step && one_in(8) ? element * (2 + below(5)) : element;
    for (Axis& axis : axes) {
      axis.*side = pitch;
      span += (axis.extent - 1) * pitch;
      pitch *= axis.extent;
      if (one_in(4)) pitch += one_of({1, element, element, 16}) * (1 + below(4));
    }
    slot.used = start + span;
    return {slot.number, start};
  }

  static void flip_source(Nest& nest, Axis& axis) {
    nest.from.offset += (axis.extent - 1) * axis.from;
    axis.from = -axis.from;
  }

  std::mt19937_64 random_;
  Slot source_{.number = 0};
  Slot destination_{.number = 1};
};

}  // namespace ferry::testing
