#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/host/conveyor.h"

namespace ferry::host {

/// A place within a tile, or a step between places: in bytes on each side, and in entries of the
/// tables of rows and columns.
struct Spot {
  std::int64_t from;
  std::int64_t to;
  std::int64_t row;
  std::int64_t column;

  friend Spot operator+(const Spot& a, const Spot& b) {
    return {a.from + b.from, a.to + b.to, a.row + b.row, a.column + b.column};
  }
  friend Spot operator*(const Spot& a, std::int64_t times) {
    return {a.from * times, a.to * times, a.row * times, a.column * times};
  }
};

inline constexpr std::array<Spot, 1> kOneStart{};

/// A kernel's way through a tile. From each of the `starts` it covers `extent` steps, `by` at a
/// time; the last turn is pulled back to overlap the one before, so that no edge is left.
struct Course {
  std::byte* to = nullptr;
  const std::byte* from = nullptr;
  std::int64_t element = 0;
  std::span<const Spot> starts = kOneStart;
  std::int64_t extent = 1;
  std::int64_t by = 1;
  Spot step{};
  /// For a `Cell`: where its rows lie in the source and its columns in the destination, from a
  /// spot's entry on.
  const std::int64_t* row_offsets = nullptr;
  const std::int64_t* column_offsets = nullptr;
  /// The end of the source, if the tile comes within a vector of it. Otherwise null.
  const std::byte* source_end = nullptr;
  Conveyor& conveyor;
};

}  // namespace ferry::host
