#pragma once

// How the kernels of cells find their addresses.

#include <algorithm>
#include <cstdint>

#include "kernels/host/cell.h"
#include "kernels/host/course.h"

namespace ferry::host {

/// A cell's rows in the source, or its columns in the destination. Reading their offsets takes
/// slots from the vectors' own loads, which costs small cells up to half their speed; so `Even`
/// ones are worked out.
template <class Byte, bool Even>
class Cursor {
 public:
  Cursor(Byte* tile, const std::int64_t* offsets, std::int64_t count)
      : cell_(Even ? displaced(tile, offsets[0]) : tile),
        offsets_(offsets),
        step_(Even && count > 1 ? offsets[1] - offsets[0] : 0) {}

  Cursor moved(std::int64_t bytes, std::int64_t entries) const {
    Cursor other = *this;
    other.cell_ = displaced(cell_, bytes);
    other.offsets_ += entries;
    return other;
  }

  /// The address of number `k`, which is so many `steps` after the one at `before`, unless it is 0.
  [[gnu::always_inline]] Byte* at(int k, Byte* before, int steps = 1) const {
    if (!Even) return displaced(cell_, offsets_[k]);
    Byte* address = k > 0 ? displaced(before, steps * step_) : cell_;
    if (k > 0) asm("" : "+r"(address));  // Or g++ would keep every multiple of the step.
    return address;
  }

  /// What `at` would have given in place of `own`, once so `moved`.
  Byte* twin(Byte* own, int k, std::int64_t bytes, std::int64_t entries) const {
    return Even ? displaced(own, bytes) : displaced(cell_, bytes + offsets_[entries + k]);
  }

 private:
  Byte* cell_;
  const std::int64_t* offsets_;
  std::int64_t step_;
};

/// Calls `move(rows, columns)` at each place of a course. Each call makes `noted` bytes, and the
/// conveyor gets a turn after `per_turn` of them at most.
template <bool Even, class Move>
[[gnu::always_inline]] inline void walk(const Cell& cell, const CellCourse& course,
                                        std::int64_t per_turn, std::int64_t noted,
                                        const Move& move) {
  const Cursor<const std::byte, Even> rows(course.from, course.row_offsets, cell.rows);
  const Cursor<std::byte, Even> columns(course.to, course.column_offsets, cell.columns);
  const Spot* const places = course.places.data();
  const Spot* const entries = course.entries;
  const auto entry = [&](std::int64_t i) { return Even || !entries ? Spot{} : entries[i]; };
  const std::int64_t count = std::ssize(course.places);
  Conveyor& conveyor = course.conveyor;
  const std::int64_t group = conveyor.is_idle() ? count : per_turn;

  for (std::int64_t i = 0; i < count;) {
    const std::int64_t end = std::min(i + group, count);
    conveyor.note((end - i) * noted);
    for (; i < end; ++i) {
      move(rows.moved(places[i].from, entry(i).from), columns.moved(places[i].to, entry(i).to));
    }
  }
}

}  // namespace ferry::host
