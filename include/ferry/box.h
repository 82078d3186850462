#pragma once

#include <cstddef>
#include <cstdint>

#include "ferry/detail/inline_vector.h"

namespace ferry {

/// One integer a dimension, dimension 0 first: coordinates, extents or byte strides.
using Point = detail::InlineVector<std::int64_t, 4>;

/// The coordinates from `begin` up to, but not including, `end`.
struct Range {
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

/// The points from `lo` up to, but not including, `lo + extents`. Rank 0 holds one point.
struct Box {
  Point lo{};
  Point extents{};

  /// The box with these extents whose lower corner is the origin.
  static Box of(const Point& extents) { return {Point::filled(extents.size(), 0), extents}; }

  std::size_t rank() const { return extents.size(); }
  bool empty() const {
    for (const std::int64_t extent : extents) {
      if (extent == 0) return true;
    }
    return false;
  }
  /// The number of points. Throws `Error` if it does not fit 63 bits.
  std::int64_t volume() const;
  /// Whether every point of `other`, a box of the same rank, is in this one.
  bool contains(const Box& other) const;

  friend bool operator==(const Box&, const Box&) = default;
};

/// The points in both boxes, which have the same rank.
Box intersection(const Box& a, const Box& b);

}  // namespace ferry
