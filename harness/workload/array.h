#pragma once

#include <cstdint>
#include <vector>

#include "harness/workload/case.h"

namespace ferry::harness {

/// The bytes before and after every array, which no transfer may touch.
inline constexpr std::int64_t kGuardBytes = 4096;

/// Where each byte of a storage lies in its slot, which is the array and a guard on either side.
/// The reference and the ceiling go by this, and so owe nothing to the library's layouts.
struct Array {
  struct Field {
    std::int64_t start = 0;
    std::int64_t pitch = 0;  ///< Bytes from one position to the next.
    std::int64_t size = 0;

    std::int64_t offset(std::int64_t position) const { return start + position * pitch; }
  };

  Array() = default;
  Array(const Storage& given, const std::vector<std::int64_t>& field_sizes);
  /// One record that stands at every point: the value of a fill.
  static Array constant(std::size_t rank, const std::vector<std::int64_t>& field_sizes);

  /// How many points come before this one in memory.
  std::int64_t position(const Point& point) const;
  std::int64_t start() const { return kGuardBytes + storage.offset; }
  std::int64_t slot_size() const {
    return (start() + size + 2 * kGuardBytes - 1) / kGuardBytes * kGuardBytes;
  }

  Storage storage{};
  Point steps{};  ///< Positions from one point to the next, in each dimension.
  std::vector<Field> fields{};
  std::int64_t size = 0;
};

/// Moves `point` to the next one of `box`, dimension 0 fastest. False after the last.
inline bool advance(Point& point, const Box& box) {
  for (std::size_t d = 0; d < box.rank(); ++d) {
    if (++point[d] < box.lo[d] + box.extents[d]) return true;
    point[d] = box.lo[d];
  }
  return false;
}

}  // namespace ferry::harness
