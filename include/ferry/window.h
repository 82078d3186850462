#pragma once

#include <cstdint>

#include "ferry/side.h"

namespace ferry {

/// Whether the elements of a row, or those of a column, are contiguous.
enum class Order : std::uint8_t { row_major, column_major };

/// A tile that moves over a pitched 2-D array. It serves as either side of a transfer and, being
/// plain data, as a kernel argument for `ferry/device/tile.h`. The tile may reach outside the
/// array: there, reads give zeros and writes are dropped. `View::window` does this at any rank.
template <class T>
struct Window {
  T* base = nullptr;
  Memory memory{};
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  /// Bytes from one row to the next or, in column-major order, from one column to the next.
  std::int64_t pitch = 0;
  Order order = Order::row_major;
  std::int64_t tile_rows = 0;
  std::int64_t tile_columns = 0;
  /// Where the tile starts in the array.
  std::int64_t row = 0;
  std::int64_t column = 0;

  /// The tile as a side whose dimension 0 is the row, with its first element at the origin.
  operator Side() const {
    constexpr std::int64_t kSize = sizeof(T);
    const Point strides = order == Order::row_major ? Point{pitch, kSize} : Point{kSize, pitch};
    return view(base, Layout::strided(Box::of({rows, columns}), kSize, strides), memory)
        .window({{row, column}, {tile_rows, tile_columns}})
        .starting_at({0, 0});
  }
};

}  // namespace ferry
