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
  Cursor(Byte* cell, const std::int64_t* offsets, std::int64_t count)
      : cell_(Even ? displaced(cell, offsets[0]) : cell),
        offsets_(offsets),
        step_(Even && count > 1 ? offsets[1] - offsets[0] : 0) {}

  void advance(std::int64_t bytes, std::int64_t entries) {
    cell_ = displaced(cell_, bytes);
    if (!Even) offsets_ = displaced(offsets_, entries * std::int64_t{sizeof *offsets_});
  }

  /// The address of number `k`. If it `follows`, `before` is that of number `k - 1`.
  [[gnu::always_inline]] Byte* at(int k, Byte* before, bool follows) const {
    if (!Even) return displaced(cell_, offsets_[k]);
    Byte* address = follows ? displaced(before, step_) : displaced(cell_, k * step_);
    asm("" : "+r"(address));  // Or g++ would keep every multiple of the step, on the stack.
    return address;
  }

  /// What `at` would have given in place of `own`, after such an `advance`.
  Byte* twin(Byte* own, int k, std::int64_t bytes, std::int64_t entries) const {
    return Even ? displaced(own, bytes) : displaced(cell_, bytes + offsets_[entries + k]);
  }

 private:
  Byte* cell_;
  const std::int64_t* offsets_;
  std::int64_t step_;
};

/// Calls `move(rows, columns, twin)` for the cells of a course, `Twins` at a time. `twin` is the
/// step to the second, which may be the same cell. Each call makes `noted` bytes, and the conveyor
/// gets a turn after `per_turn` of them at most.
template <int Twins, bool Even, class Move>
[[gnu::always_inline]] inline void walk(const Cell& cell, const Course& course,
                                        std::int64_t per_turn, std::int64_t noted,
                                        const Move& move) {
  using Rows = Cursor<const std::byte, Even>;
  using Columns = Cursor<std::byte, Even>;
  const std::int64_t by = course.by;
  const std::int64_t rest = course.extent % (Twins * by);
  const std::int64_t calls = course.extent / (Twins * by) + (rest != 0 ? 1 : 0);
  const Spot step = course.step * (Twins * by);
  const Spot back = course.step * (rest != 0 ? std::min<std::int64_t>(rest - by, 0) : 0);
  const Spot next_cell = course.step * ((Twins - 1) * by);
  const Spot last_cell = rest != 0 ? course.step * std::max<std::int64_t>(rest - by, 0) : next_cell;
  const Rows first_rows(course.from, course.row_offsets, cell.rows);
  const Columns first_columns(course.to, course.column_offsets, cell.columns);
  Conveyor& conveyor = course.conveyor;
  std::int64_t until_turn = conveyor.is_idle() ? INT64_MAX : 1;

  for (const Spot& start : course.starts) {
    Rows rows = first_rows;
    Columns columns = first_columns;
    const auto advance = [&](const Spot& spot) {
      rows.advance(spot.from, spot.row);
      columns.advance(spot.to, spot.column);
    };
    advance(start);
    for (std::int64_t left = calls;; advance(step)) {
      if (--until_turn == 0) [[unlikely]] {
        until_turn = per_turn;
        conveyor.note(per_turn * noted);
      }
      move(rows, columns, left == 1 ? last_cell : next_cell);
      if (--left > 1) continue;
      if (left == 0) break;
      advance(back);
    }
  }
}

}  // namespace ferry::host
