#pragma once

// What the tile kernel knows of a nest.
//
// A tile enters shared memory as whole source words, unshifted. Its pitches there are congruent to
// the source's modulo 16, so that an element's place stays an affine function of its coordinates.
// It leaves as rows of columns: a thread keeps to one column, and goes from row to row.
//
// All tiles have one shape. Where that does not divide an extent, the last tile steps back and
// writes some of its neighbour's bytes again, and so does the last row of a run. Nothing is masked.

#include <cstddef>
#include <cstdint>
#include <optional>

#include "ferry/device/divider.h"
#include "kernels/hip/dense.h"
#include "kernels/hip/shared_tile.h"
#include "kernels/hip/tile_shape.h"

namespace ferry::hip {

/// Steps from tile to tile along one axis.
struct GridLoop {
  device::Divider<std::uint32_t> count;
  std::uint32_t step;
  std::int64_t last;  ///< The coordinate of the last tile.
  std::int64_t from;
  std::int64_t to;
};

/// Steps within a tile along one axis.
struct TileLoop {
  device::Divider<std::uint32_t> count;
  std::int32_t shared;
  std::int64_t global;
  std::uint32_t step;
  std::uint32_t last;
};

/// Offsets within a tile: in shared memory, and in the source or the destination.
struct alignas(16) TileOffsets {
  std::int64_t global;
  std::int32_t shared;
};

/// The offsets of step number `index` of some loops.
__host__ __device__ inline TileOffsets offsets_at(const TileLoop* loops, std::uint32_t count,
                                                  std::uint32_t index) {
  TileOffsets at{0, 0};
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
  for (std::uint32_t k = 0; k < count; ++k) {
    const auto [rest, number] = loops[k].count.divide(index);
    const std::uint32_t stepped = number * loops[k].step;
    const std::uint32_t coordinate = stepped < loops[k].last ? stepped : loops[k].last;
    at.global += coordinate * loops[k].global;
    at.shared += static_cast<std::int32_t>(coordinate) * loops[k].shared;
    index = rest;
  }
  return at;
}

/// Moves words within their line of shared memory, by higher bits of their offset, so that the
/// threads of a wave meet in fewer banks.
struct Swizzle {
  std::uint32_t shift = 0;
  std::uint32_t mask = 0;

  __host__ __device__ std::uint32_t operator()(std::uint32_t offset) const {
    return offset ^ (offset >> shift & mask);
  }
};

/// What a column of a destination row is.
enum class Column : std::uint8_t {
  granule,       ///< One granule. The row may have gaps.
  word,          ///< 16 bytes gathered from granules. Every row starts on a word.
  shifted_word,  ///< The same, then shifted into alignment with the help of the thread before.
};

inline constexpr int kMostColumns = 64;
/// Offsets in shared memory are kept in 16 bits.
inline constexpr std::int64_t kLargestTile = 32 << 10;

struct TilePlan {
  const std::byte* from;  ///< The lowest byte of the first tile's first source row.
  std::byte* to;
  Readable readable;
  std::uint32_t tiles;
  std::uint32_t tile_bytes;  ///< In shared memory.
  Swizzle swizzle;

  std::uint32_t source_words;
  device::Divider<std::uint32_t> source_row_words;
  std::uint32_t source_row_bytes;
  std::uint32_t origin;  ///< Of the tile's first element, within its source row.

  Column column;
  std::uint32_t granule;
  std::uint32_t row_granules;
  std::uint32_t rows;
  device::Divider<std::uint32_t> row_threads;
  std::uint32_t rows_per_pass;

  std::uint32_t grid_rank;
  std::uint32_t source_rank;
  std::uint32_t column_rank;
  std::uint32_t row_rank;
  TileLoop source_loops[kMostTileAxes];
  /// Those of the columns, then those of the rows. The element is one, and one may be cut in two.
  TileLoop destination_loops[kMostTileAxes + 2];
  GridLoop grid_loops[kMaxAxes];

  /// The tile, then the offsets of each destination row.
  std::size_t shared_bytes() const { return tile_bytes + rows * sizeof(TileOffsets); }
};

/// Fills in `plan` for tiles of about `tile_bytes`. Returns false if they do not fit.
bool plan_tiles(const DenseLaunch& launch, const Nest& nest, std::int64_t tile_bytes,
                TilePlan& plan);

}  // namespace ferry::hip
