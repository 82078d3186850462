#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "ferry/channel/step.h"
#include "kernels/host/block.h"

namespace ferry::host {

/// Consecutive points of a step that form a box, by the list's own dimension numbers.
struct PointBox {
  const std::int64_t* lo;
  const std::int64_t* extents;
  std::int64_t first;  ///< The number of its first point.
  std::int64_t count;

  /// Where a walk puts its first point.
  std::int64_t offset(const Walk& walk) const {
    std::int64_t total = first * walk.per_point;
    for (std::size_t d = 0; d < walk.per_coordinate.size(); ++d) {
      total += lo[d] * walk.per_coordinate[d];
    }
    return total;
  }
};

/// A walk's stride along a dimension of a box, with `faster` points in the dimensions before it.
inline std::int64_t stride_of(const Walk& walk, std::size_t dimension, std::int64_t faster) {
  return walk.per_point * faster +
         (walk.per_coordinate.empty() ? 0 : walk.per_coordinate[dimension]);
}

/// Appends the loops of a box, fastest first, with the strides of two walks.
inline void append_loops(const PointBox& box, const Points& points, const Walk& from,
                         const Walk& to, Axes& axes) {
  std::int64_t faster = 1;
  for (const std::size_t d : points.order) {
    axes.push_back({box.extents[d], stride_of(from, d, faster), stride_of(to, d, faster)});
    faster *= box.extents[d];
  }
}

/// Calls `visit(PointBox)`, in order, for boxes that make up a range of points with a list.
template <class Visit>
void for_each_box(const Points& points, Range range, Visit&& visit) {
  const BoxList& list = *points.boxes;
  const auto visit_part = [&](std::size_t box, std::int64_t start, Range part) {
    Counters ordered;
    for (std::size_t k = 0; k < list.rank; ++k) ordered[k] = list.extents(box)[points.order[k]];
    std::int64_t first = start + part.begin;
    for_each_slab({ordered.data(), list.rank}, part, [&](const Counters& at, const Counters& size) {
      Counters lo;
      Counters extents;
      std::int64_t count = 1;
      for (std::size_t k = 0; k < list.rank; ++k) {
        lo[points.order[k]] = list.lo(box)[points.order[k]] + at[k];
        extents[points.order[k]] = size[k];
        count *= size[k];
      }
      visit(PointBox{lo.data(), extents.data(), first, count});
      first += count;
    });
  };

  if (range.begin == range.end) return;
  for (std::size_t box = list.box_of(points.first + range.begin);; ++box) {
    const std::int64_t start = list.starts[box] - points.first;
    const std::int64_t end = list.starts[box + 1] - points.first;
    if (start >= range.begin && end <= range.end) [[likely]] {
      visit(PointBox{list.lo(box), list.extents(box), start, end - start});
    } else {
      visit_part(box, start,
                 {std::max(start, range.begin) - start, std::min(end, range.end) - start});
    }
    if (end >= range.end) return;
  }
}

}  // namespace ferry::host
