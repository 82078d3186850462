#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace ferry::host {

/// Lists the points of some loops, innermost first, as far as they fit. A point is an offset, or
/// anything else that can be added and scaled.
template <class Point, std::int64_t Capacity>
class Lattice {
 public:
  static constexpr std::int64_t kCapacity = Capacity;

  explicit Lattice(Point origin = {}) { reset(origin); }

  void reset(Point origin = {}) {
    points_[0] = origin;
    size_ = 1;
  }

  /// Adds an outer loop, which covers `extent` steps `by` at a time. Its last turn is pulled back
  /// to end where the loop does.
  void extend(std::int64_t extent, Point step, std::int64_t by = 1) {
    const std::int64_t inner = size_;
    std::int64_t size = inner;
    for (std::int64_t at = by; at < extent && size + inner <= Capacity; at += by, size += inner) {
      const Point shift = step * std::min(at, extent - by);
      for (std::int64_t i = 0; i < inner; ++i) points_[size + i] = points_[i] + shift;
    }
    size_ = size;
  }

  std::int64_t size() const { return size_; }
  const Point& operator[](std::int64_t index) const { return points_[index]; }
  std::span<const Point> points() const {
    return {points_.data(), static_cast<std::size_t>(size_)};
  }

 private:
  std::int64_t size_;
  std::array<Point, Capacity> points_;
};

}  // namespace ferry::host
