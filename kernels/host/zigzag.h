#pragma once

#include <cstdint>
#include <utility>

#include "kernels/host/course.h"

namespace ferry::host {

/// Calls `visit(spot)` for each row from a start: from both ends by turns, if they `are_far`.
/// Hardware that saw an even stride would prefetch past the end of each such loop, and so take
/// lines from the core that has the next rows. Between cores with no cache in common, that tripled
/// the time.
template <class Visit>
[[gnu::always_inline]] inline void zigzag(Spot row, Axis rows, bool are_far, const Visit& visit) {
  const Spot one{rows.from, rows.to};
  Spot other = row + one * (are_far ? rows.extent - 1 : 1);
  Spot step = one * (are_far ? 1 : 2);
  Spot other_step = one * (are_far ? -1 : 2);
#pragma GCC unroll 1
  for (std::int64_t left = rows.extent; left > 0; --left) {
    visit(row);
    row = std::exchange(other, row + step);
    std::swap(step, other_step);
  }
}

}  // namespace ferry::host
