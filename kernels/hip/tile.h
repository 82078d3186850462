#pragma once

// A block's view of its tile. `tile_plan.h` tells how tiles lie.

#include <cstddef>
#include <cstdint>

#include "kernels/hip/tile_plan.h"

namespace ferry::hip {

/// Counts threads from the last, which have the fewest source rows to list.
__device__ __forceinline__ std::uint32_t threads_above() { return kDenseThreads - 1 - threadIdx.x; }

/// Offsets from the first tile's corner.
struct TileCorner {
  std::int64_t from;
  std::int64_t to;
  std::uint32_t shared;  ///< Of the tile's first element, before the swizzle.
};

/// One tile, as its block sees it.
class Tile {
 public:
  __device__ __forceinline__ Tile(const TilePlan& plan, std::uint32_t number)
      : plan_(plan), number_(number) {
    if (plan.halo_bytes == 0) return;
    const auto& count = plan.grid_loops[0].count;
    const std::uint32_t index = count.divide(number).remainder;
    follows_another_ = index != 0;
    precedes_another_ = index + 1 != count.divisor();
  }

  __device__ static std::byte* shared() { return device::dynamic_shared(); }

  __device__ __forceinline__ TileCorner corner() const {
    TileCorner corner{0, 0, 0};
    std::uint32_t number = number_;
#pragma unroll 1
    for (std::uint32_t k = 0; k < plan_.grid_rank; ++k) {
      const GridLoop& loop = plan_.grid_loops[k];
      const auto [rest, index] = loop.count.divide(number);
      const auto coordinate =
          static_cast<std::int64_t>(std::uint64_t{index} * loop.step -
                                    (index + 1 == loop.count.divisor() ? loop.step_back : 0));
      corner.from += coordinate * loop.from;
      corner.to += coordinate * loop.to;
      number = rest;
    }
    corner.shared = plan_.origin + misalignment(plan_.from + corner.from);
    return corner;
  }

  __device__ Stretches stretches() const {
    return follows_another_ && precedes_another_ ? plan_.inner_stretches : plan_.outer_stretches;
  }
  __device__ Stretch* stretch_list() const {
    return reinterpret_cast<Stretch*>(row_list() + plan_.source_rows);
  }

  /// Lists the tile's rows and stretches, and loads it. The whole block calls this.
  __device__ __forceinline__ void load() const {
    for (std::uint32_t i = threadIdx.x; i < plan_.source_rows; i += kDenseThreads) {
      row_list()[i] = source_row(corner(), i);
    }
    for (std::uint32_t i = threads_above(); i < stretches().count; i += kDenseThreads) {
      stretch_list()[i] = stretch(corner(), i);
    }
    __syncthreads();
    const std::uint32_t words = plan_.source_rows * plan_.source_row_words.divisor();
    load_tile(shared(), words, [&](std::uint32_t item, bool wanted) -> TileWord {
      const auto [number, column] = plan_.source_row_words.divide(item);
      const SourceRow row = row_list()[number];
      return {plan_.from + row.first_word + column * kWordBytes,
              plan_.swizzle(row.shared + column * kWordBytes), wanted && column < row.words};
    });
    __syncthreads();
  }

 private:
  __device__ SourceRow* row_list() const {
    return reinterpret_cast<SourceRow*>(shared() + plan_.tile_bytes);
  }

  /// A word that hangs over an end of the source is loaded here, and left out of the row.
  __device__ __forceinline__ SourceRow source_row(const TileCorner& start, std::uint32_t i) const {
    const TileOffsets at = plan_.source_loops.at(i, 0, plan_.source_loops.count);
    const std::uint32_t offset = start.shared - plan_.origin + at.shared;
    const std::uint32_t lead = offset % kWordBytes;
    SourceRow row{start.from + at.global - lead, offset - lead,
                  (lead + plan_.source_row_bytes + kWordBytes - 1) / kWordBytes};
    const auto overhangs = [&](std::uint32_t column) {
      return load_overhanging(shared() + plan_.swizzle(row.shared + column * kWordBytes),
                              plan_.from + row.first_word + column * kWordBytes, plan_.readable);
    };
    if (overhangs(row.words - 1)) --row.words;
    if (row.words != 0 && overhangs(0)) {
      row = {row.first_word + kWordBytes, row.shared + kWordBytes, row.words - 1};
    }
    return row;
  }

  __device__ __forceinline__ Stretch stretch(const TileCorner& start, std::uint32_t i) const {
    const TileLoops& loops = plan_.destination_loops;
    const auto [number, run_number] = plan_.runs.divide(i);
    const TileOffsets at = loops.at(run_number, plan_.run_rank, loops.count);
    const std::int64_t run = start.to + at.global;
    const std::uint32_t address = narrow(address_bits(plan_.to + run));
    const auto next_sector = [&](std::uint32_t position) {
      return position + (0 - address - position) % narrow(kSectorBytes);
    };
    const std::uint32_t begin = follows_another_ ? next_sector(0) : 0;
    const std::uint32_t end =
        precedes_another_ ? next_sector(plan_.run_bytes - plan_.halo_bytes) : plan_.run_bytes;
    const std::uint32_t first_word = begin - ((address + begin) & plan_.lead_mask) +
                                     number * stretches().words.divisor() * kWordBytes;
    return {run, static_cast<std::int16_t>(start.shared + at.shared),
            static_cast<std::int16_t>(first_word), static_cast<std::int16_t>(begin),
            static_cast<std::int16_t>(end)};
  }

  const TilePlan& plan_;
  std::uint32_t number_;
  bool follows_another_ = false;  ///< Along the axis of its halo.
  bool precedes_another_ = false;
};

}  // namespace ferry::hip
