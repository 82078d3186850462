#pragma once

// What the tile kernels know of a nest.
//
// A tile enters shared memory as rows of whole source words, unshifted. Its pitches there are
// congruent to the source's modulo 16, so an element's place stays an affine function of its
// coordinates. It leaves as runs of aligned destination words, each put together by one thread.
//
// All tiles have one shape. Where that does not divide an extent, the last tile steps back and
// writes some of its neighbour's bytes again. Where runs would meet within a sector, each tile has
// a halo: it reads a little of the next, and so writes whole sectors only.

#include <cstddef>
#include <cstdint>

#include "ferry/device/divider.h"
#include "kernels/hip/comb.h"
#include "kernels/hip/dense.h"
#include "kernels/hip/shared_tile.h"
#include "kernels/hip/small_divider.h"
#include "kernels/hip/swizzle.h"
#include "kernels/hip/tile_shape.h"

namespace ferry::hip {

/// Offsets within a tile are kept in 16 bits.
inline constexpr std::int64_t kLargestTile = (32 << 10) - kBankLineBytes;
inline constexpr std::size_t kMostGridLoops = 14;
inline constexpr int kLongestPeriod = 512;

/// Steps from tile to tile along one axis.
struct GridLoop {
  device::Divider<std::uint32_t> count;
  std::uint16_t step;
  std::uint16_t step_back;  ///< Of the last tile.
  std::int64_t from;
  std::int64_t to;
};

/// Offsets within a tile: in the source or the destination, and in shared memory.
struct TileOffsets {
  std::int64_t global;
  std::int32_t shared;
};

/// Loops within a tile, innermost first.
struct TileLoops {
  static constexpr std::size_t kMost = kMostTileAxes + 2;  ///< The element, and a split axis.

  std::int64_t global[kMost];
  SmallDivider extents[kMost];
  std::int16_t shared[kMost];
  std::uint16_t count;

  std::int64_t steps(int begin, int end) const {
    std::int64_t product = 1;
    for (int k = begin; k < end; ++k) product *= extents[k].divisor();
    return product;
  }

  /// The offsets of step number `index` of the loops from `begin` up to `end`. The last of them
  /// runs on past its extent.
  __host__ __device__ TileOffsets at(std::uint32_t index, int begin, int end) const {
    TileOffsets offsets{0, 0};
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (int k = begin; k < end; ++k) {
      const auto [rest, within] = extents[k].divide(index);
      const std::uint32_t coordinate = k + 1 < end ? within : index;
      offsets.global += coordinate * global[k];
      offsets.shared += static_cast<std::int32_t>(coordinate) * shared[k];
      index = rest;
    }
    return offsets;
  }
};

/// How a tile leaves shared memory. The destination's loops count in its unit.
enum class Exit : std::uint8_t {
  granules,        ///< By combs, since runs are short. Their steps stand in for runs.
  gathered_words,  ///< Each word is gathered from granules.
  spliced_words,   ///< Each word is cut from one element or two, which are the unit.
};

/// Threads take a stretch of one run, then the same stretch of the next.
struct Stretches {
  SmallDivider words;
  std::uint32_t threads;  ///< That take part. So many keep each to one phase of the period.
  std::uint32_t count;    ///< Of all runs together.
};

/// A source row of a tile, as its block lists them in shared memory.
struct alignas(16) SourceRow {
  std::int64_t first_word;  ///< From `TilePlan::from`.
  std::uint32_t shared;
  std::uint32_t words;
};

/// A stretch of a destination run, likewise. Positions count bytes from the run's start.
struct alignas(16) Stretch {
  std::int64_t run;     ///< From `TilePlan::to`.
  std::int16_t shared;  ///< Of the run.
  std::int16_t first_word;
  std::int16_t begin;  ///< The part of the run that is this tile's to write.
  std::int16_t end;
};

struct TilePlan {
  const std::byte* from;  ///< The lowest byte of the first tile's first source row.
  std::byte* to;
  Readable readable;
  std::uint32_t tiles;
  std::uint32_t tile_bytes;  ///< In shared memory.
  Swizzle swizzle;

  std::uint32_t source_rows;
  SmallDivider source_row_words;
  std::uint32_t source_row_bytes;
  std::uint32_t origin;  ///< Of the tile's first element, within its source row.

  Exit exit;
  bool settles;
  std::uint8_t run_rank;   ///< So many of the destination's loops go along a run.
  std::uint8_t lead_mask;  ///< A run's first word is at its address less these bits.
  SmallDivider unit;       ///< In bytes.
  SmallDivider teeth;      ///< The units in `run_rank` loops.
  SmallDivider period;     ///< The units in one step of a run's last loop, or in a combed run.
  std::int32_t period_shared;
  std::uint32_t run_bytes;
  std::uint32_t halo_bytes;  ///< At the end of each run. The halo lies along the first grid loop.
  SmallDivider runs;
  Stretches inner_stretches;  ///< For tiles with a neighbour on both sides of their halo's axis.
  Stretches outer_stretches;

  std::uint32_t grid_rank;
  TileLoops source_loops;
  TileLoops destination_loops;
  GridLoop grid_loops[kMostGridLoops];

  Lookahead lookahead;
  std::uint32_t shared_bytes;  ///< The tile, then its source rows, then its stretches.
};

/// Tells the planner that a nest's source stands for the records of a table, and its destination
/// for the arrays. The destination's loops then count points, and `runs` says how many there are.
struct RecordSide {
  std::int64_t fields = 0;
  bool written = false;         ///< If so, rows have no gaps.
  std::size_t point_bytes = 0;  ///< Of shared memory, in place of the stretches.
};

/// Fills in `plan` for tiles of about `tile_bytes`, or half that. Returns false if they do not fit.
bool plan_tiles(const DenseLaunch& launch, const Nest& nest, std::int64_t tile_bytes,
                TilePlan& plan, const RecordSide& records = {});

}  // namespace ferry::hip
