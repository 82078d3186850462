#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/host/conveyor.h"

namespace ferry::host {

/// A place within a tile, or a step between places, on each side.
struct Spot {
  std::int64_t from;
  std::int64_t to;

  friend Spot operator+(const Spot& a, const Spot& b) { return {a.from + b.from, a.to + b.to}; }
  friend Spot operator-(const Spot& a, const Spot& b) { return {a.from - b.from, a.to - b.to}; }
  friend Spot operator*(const Spot& a, std::int64_t times) {
    return {a.from * times, a.to * times};
  }
};

inline constexpr std::array<Spot, 1> kOneStart{};

/// A way through the elements of a tile. From each of the `starts` it takes `extent` steps.
struct Course {
  std::byte* to = nullptr;
  const std::byte* from = nullptr;
  std::int64_t element = 0;
  std::span<const Spot> starts = kOneStart;
  std::int64_t extent = 1;
  Spot step{};
  Conveyor& conveyor;
};

/// A way through the cells of a tile. Each is listed, since a tile's loops are often too short to
/// repay their start. Neighbours may overlap.
struct CellCourse {
  std::byte* to = nullptr;
  const std::byte* from = nullptr;
  std::span<const Spot> places{};
  /// Where a cell's rows lie in the source, and its columns in the destination.
  const std::int64_t* row_offsets = nullptr;
  const std::int64_t* column_offsets = nullptr;
  /// For each place, the entries of those tables at which its cell starts. Null if all are 0.
  const Spot* entries = nullptr;
  /// The end of the source, if the tile comes within a vector of it. Otherwise null.
  const std::byte* source_end = nullptr;
  Conveyor& conveyor;
};

}  // namespace ferry::host
