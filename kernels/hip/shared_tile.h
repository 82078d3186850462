#pragma once

// Filling a tile in shared memory with whole source words.

#include <cstddef>
#include <cstdint>

#include "kernels/hip/dense.h"
#include "kernels/hip/words.h"

namespace ferry::hip {

/// Shared memory spreads this many bytes over its banks. Swizzles move words within such a line.
inline constexpr int kBankLineBytes = 128;
/// The address bits that number the words of such a line.
inline constexpr std::uint32_t kBankWordBits = kBankLineBytes - kWordBytes;

/// A block for each tile. A loop over tiles would tempt the compiler to hold 16 more registers.
inline dim3 tile_grid(const DenseLaunch& launch, std::int64_t tiles) {
  const std::int64_t rows = divide_up(tiles, launch.tuning.most_blocks);
  return {narrow(divide_up(tiles, rows)), narrow(rows)};
}

/// The last few blocks of a `tile_grid` may have none.
__device__ __forceinline__ std::uint32_t tile_number() {
  return blockIdx.y * gridDim.x + blockIdx.x;
}

/// An aligned source word and its offset in the tile. If `present`, all of it may be read.
struct TileWord {
  const std::byte* from;
  std::uint32_t shared;
  bool present;
};

/// Moves a word to the tile if it hangs over an end of what may be read, and says whether it did.
__device__ __forceinline__ bool load_overhanging(std::byte* to, const std::byte* from,
                                                 const Readable& readable) {
  if (readable.holds_word(from)) return false;
  store(to, load_within(from, readable));
  return true;
}

/// The whole block moves `count` words, and a barrier must follow. To spare a branch, surplus
/// threads also call `locate(number, wanted)`, with the last number.
template <class Locate>
__device__ __forceinline__ void load_tile(std::byte* tile, std::uint32_t count,
                                          const Locate& locate) {
  constexpr int kInFlight = 5;
  for (std::uint32_t first = threadIdx.x; first < count; first += kInFlight * kDenseThreads) {
    TileWord words[kInFlight];
    Word values[kInFlight];
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      const std::uint32_t item = first + i * kDenseThreads;
      words[i] = locate(lesser(item, count - 1), item < count);
      if (words[i].present) values[i] = load<Word>(words[i].from);
    }
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      if (words[i].present) store(tile + words[i].shared, values[i]);
    }
  }
}

}  // namespace ferry::hip
