// Copies a nest through tiles in shared memory. `tile_plan.h` tells how.

#include <cstddef>
#include <cstdint>

#include "kernels/hip/kernel_table.h"
#include "kernels/hip/tile_plan.h"

namespace ferry::hip {
namespace {

/// One tile, as its block sees it.
struct Tile {
  const std::byte* from;
  std::byte* to;
  std::byte* shared;
  TileOffsets* rows;

  __device__ __forceinline__ Tile(const TilePlan& plan, std::uint32_t number)
      : from(plan.from),
        to(plan.to),
        shared(device::dynamic_shared()),
        rows(reinterpret_cast<TileOffsets*>(shared + plan.tile_bytes)) {
#pragma unroll 1
    for (std::uint32_t k = 0; k < plan.grid_rank; ++k) {
      const GridLoop& loop = plan.grid_loops[k];
      const auto [rest, index] = loop.count.divide(number);
      const std::int64_t coordinate =
          lesser(static_cast<std::int64_t>(std::uint64_t{index} * loop.step), loop.last);
      from += coordinate * loop.from;
      to += coordinate * loop.to;
      number = rest;
    }
  }

  /// Where the tile's first element lies in shared memory, before the swizzle.
  __device__ std::uint32_t origin(const TilePlan& plan) const {
    return plan.origin + misalignment(from);
  }
};

__device__ __forceinline__ void load_source(const TilePlan& plan, const Tile& tile) {
  load_tile(tile.shared, plan.source_words, plan.readable, [&](std::uint32_t item) -> TileWord {
    const auto [row, column] = plan.source_row_words.divide(item);
    const TileOffsets at = offsets_at(plan.source_loops, plan.source_rank, row);
    const std::uint32_t start = at.shared + misalignment(tile.from);
    const auto position = static_cast<std::int32_t>(column * kWordBytes - start % kWordBytes);
    if (position >= static_cast<std::int32_t>(plan.source_row_bytes)) return {};
    return {tile.from + at.global + position, plan.swizzle(start + position)};
  });
}

__device__ __forceinline__ void list_rows(const TilePlan& plan, const Tile& tile) {
  for (std::uint32_t row = threadIdx.x; row < plan.rows; row += kDenseThreads) {
    tile.rows[row] = offsets_at(plan.destination_loops + plan.column_rank, plan.row_rank, row);
  }
}

/// Each thread moves one granule of a row.
template <int Bytes>
__global__ void __launch_bounds__(kDenseThreads)
    copy_by_granules(FERRY_GRID_CONSTANT(TilePlan) plan) {
  for (std::uint32_t number = blockIdx.x; number < plan.tiles; number += gridDim.x) {
    const Tile tile(plan, number);
    if (number != blockIdx.x) __syncthreads();
    load_source(plan, tile);
    if (number == blockIdx.x) list_rows(plan, tile);
    const auto [first_row, column] = plan.row_threads.divide(threadIdx.x);
    const TileOffsets at = offsets_at(plan.destination_loops, plan.column_rank, column);
    await_tile();

    if (first_row >= plan.rows_per_pass) continue;
    const std::uint32_t from = tile.origin(plan) + at.shared;
    std::byte* const to = tile.to + at.global;
#pragma unroll 4
    for (std::uint32_t row = first_row; row < plan.rows; row += plan.rows_per_pass) {
      const TileOffsets start = tile.rows[row];
      store(to + start.global,
            load<Granule<Bytes>>(tile.shared + plan.swizzle(from + start.shared)));
    }
  }
}

/// Where each granule of each column lies in shared memory, from the start of its row.
template <int Bytes>
struct ColumnTable {
  static constexpr int kGranules = kWordBytes / Bytes;
  std::int16_t offsets[kGranules][kMostColumns + 2];

  __device__ __forceinline__ void list(const TilePlan& plan, std::uint32_t columns) {
    for (std::uint32_t i = threadIdx.x; i < columns * kGranules; i += kDenseThreads) {
      // A row that ends within a word repeats its last granule.
      const std::uint32_t granule = lesser(i, plan.row_granules - 1);
      offsets[i % kGranules][i / kGranules] = static_cast<std::int16_t>(
          offsets_at(plan.destination_loops, plan.column_rank, granule).shared);
    }
  }
};

/// The word that starts `bytes` into that of the lane below.
__device__ __forceinline__ Word shift_across_lanes(const Word& word, int bytes) {
  Word below;
#pragma unroll
  for (int i = 0; i < 4; ++i) below.parts[i] = device::wave_shuffle_up(word.parts[i], 1);
  return shift_down(below, word, bytes);
}

/// Each thread gathers one word of a row. If rows are `Shifted`, it stores the aligned word that
/// ends within its own. A row then takes one more thread, and the first lane of each wave only
/// repeats the last of the wave before.
template <int Bytes, bool Shifted>
__global__ void __launch_bounds__(kDenseThreads) copy_by_words(FERRY_GRID_CONSTANT(TilePlan) plan) {
  constexpr int kGranules = ColumnTable<Bytes>::kGranules;
  __shared__ ColumnTable<Bytes> table;
  const std::uint32_t columns = plan.row_threads.divisor() - (Shifted ? 1 : 0);
  const bool repeats = Shifted && threadIdx.x % warpSize == 0;
  const std::uint32_t seat =
      Shifted ? greater<std::uint32_t>(threadIdx.x - threadIdx.x / warpSize, 1) - 1 : threadIdx.x;

  for (std::uint32_t number = blockIdx.x; number < plan.tiles; number += gridDim.x) {
    const Tile tile(plan, number);
    if (number != blockIdx.x) __syncthreads();
    load_source(plan, tile);
    if (number == blockIdx.x) {
      list_rows(plan, tile);
      table.list(plan, columns);
    }
    await_tile();

    const auto [first_row, column] = plan.row_threads.divide(seat);
    std::int32_t offsets[kGranules];
#pragma unroll
    for (int i = 0; i < kGranules; ++i) offsets[i] = table.offsets[i][lesser(column, columns - 1)];
    const bool stores = !repeats && first_row < plan.rows_per_pass;

    for (std::uint32_t pass = 0; pass < plan.rows; pass += plan.rows_per_pass) {
      const std::uint32_t row = pass + first_row;
      if (!Shifted && (!stores || row >= plan.rows)) break;
      const TileOffsets start = tile.rows[Shifted ? lesser(row, plan.rows - 1) : row];
      const std::uint32_t from = tile.origin(plan) + start.shared;
      Word word{};
#pragma unroll
      for (int i = 0; i < kGranules; ++i) {
        deposit<Bytes>(word, i,
                       load<Granule<Bytes>>(tile.shared + plan.swizzle(from + offsets[i])));
      }

      std::byte* const to = tile.to + start.global;
      auto position = static_cast<int>(column * kWordBytes);
      if constexpr (Shifted) {
        const int to_next_word = -misalignment(to) & (kWordBytes - 1);
        word = shift_across_lanes(word, to_next_word);
        position += to_next_word - kWordBytes;
      }
      const int begin = Shifted ? greater(-position, 0) : 0;
      const int end = lesser(static_cast<int>(plan.row_granules * Bytes) - position, +kWordBytes);
      if (stores && row < plan.rows && begin < end) store_part(to + position, word, begin, end);
    }
  }
}

using TileKernel = decltype(&copy_by_granules<1>);

template <int Bytes>
TileKernel kernel_for(Column column) {
  if constexpr (Bytes < kWordBytes) {
    if (column == Column::word) return copy_by_words<Bytes, false>;
    if (column == Column::shifted_word) return copy_by_words<Bytes, true>;
  }
  return copy_by_granules<Bytes>;
}

TileKernel kernel_for(const TilePlan& plan) {
  switch (plan.granule) {
    case 1: return kernel_for<1>(plan.column);
    case 2: return kernel_for<2>(plan.column);
    case 4: return kernel_for<4>(plan.column);
    case 8: return kernel_for<8>(plan.column);
    default: return kernel_for<16>(plan.column);
  }
}

}  // namespace

bool copy_tiles(const DenseLaunch& launch, const Nest& nest) {
  const DenseTuning& tuning = launch.tuning;
  const std::int64_t bytes = launch.tile_bytes(nest.bytes(), tuning.tile_bytes);
  TilePlan plan;
  if (!plan_tiles(launch, nest, bytes, plan) && !plan_tiles(launch, nest, bytes / 2, plan)) {
    return false;
  }
  const std::int64_t per_block =
      plan.granule == 1 && bytes == tuning.tile_bytes ? tuning.byte_tiles_per_block : 1;
  start(launch, kernel_for(plan), divide_up(plan.tiles, per_block), plan.shared_bytes(), plan);
  return true;
}

}  // namespace ferry::hip
