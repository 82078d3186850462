#pragma once

// Moves the tile of a `Window` between global and shared memory, inside a user's kernel.
//
// Every thread of the block makes the same call, and the block may have any shape. The tile is
// dense, in the window's order, unless `tile_pitch` gives the elements from one of its lines (rows,
// or columns in column-major order) to the next. The window's base and pitch are aligned for `T`.

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "ferry/device/hip.h"
#include "ferry/window.h"

namespace ferry::device {
namespace detail {

/// Calls `visit(place in the tile, element of the array or null)` for this thread's share.
/// Neighbouring threads take neighbouring elements of a line.
template <class T, class Visit>
__device__ __forceinline__ void visit_tile(const Window<T>& window, unsigned tile_pitch,
                                           const Visit& visit) {
  using Byte = std::conditional_t<std::is_const_v<T>, const std::byte, std::byte>;
  const bool by_rows = window.order == Order::row_major;
  const auto tile_lines = static_cast<unsigned>(by_rows ? window.tile_rows : window.tile_columns);
  const auto tile_length = static_cast<unsigned>(by_rows ? window.tile_columns : window.tile_rows);
  if (tile_length == 0) return;
  const auto lines = static_cast<std::uint64_t>(by_rows ? window.rows : window.columns);
  const auto length = static_cast<std::uint64_t>(by_rows ? window.columns : window.rows);
  const auto first_line = static_cast<std::uint64_t>(by_rows ? window.row : window.column);
  const auto first_place = static_cast<std::uint64_t>(by_rows ? window.column : window.row);
  const unsigned pitch = tile_pitch != 0 ? tile_pitch : tile_length;

  const unsigned threads = blockDim.x * blockDim.y * blockDim.z;
  const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const unsigned line_step = threads / tile_length;
  const unsigned place_step = threads % tile_length;
  for (unsigned line = thread / tile_length, place = thread % tile_length; line < tile_lines;) {
    // Negative coordinates wrap around, and so compare as too high.
    const std::uint64_t y = first_line + line;
    const std::uint64_t x = first_place + place;
    T* element = nullptr;
    if (y < lines && x < length) {
      element = reinterpret_cast<T*>(reinterpret_cast<Byte*>(window.base) +
                                     static_cast<std::int64_t>(y) * window.pitch) +
                x;
    }
    visit(line * pitch + place, element);
    line += line_step;
    place += place_step;
    if (place >= tile_length) {
      place -= tile_length;
      ++line;
    }
  }
}

}  // namespace detail

/// Fills `tile`, with zero bytes outside the array. It has barriers on both sides, so the tile's
/// old contents may be in use until the call, and any thread may read the new ones after it.
template <class T>
__device__ void load_tile(std::remove_const_t<T>* tile, const Window<T>& window,
                          unsigned tile_pitch = 0) {
  __syncthreads();
  detail::visit_tile(window, tile_pitch, [&](unsigned place, const T* element) {
    if (element != nullptr) {
      tile[place] = *element;
    } else {
      __builtin_memset(static_cast<void*>(tile + place), 0, sizeof(T));
    }
  });
  __syncthreads();
}

/// Writes the part of `tile` that lies within the array. It has barriers on both sides too.
template <class T>
__device__ void store_tile(const Window<T>& window, const T* tile, unsigned tile_pitch = 0) {
  __syncthreads();
  detail::visit_tile(window, tile_pitch, [&](unsigned place, T* element) {
    if (element != nullptr) *element = tile[place];
  });
  __syncthreads();
}

}  // namespace ferry::device
