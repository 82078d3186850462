#pragma once

// Filling a tile in shared memory with whole source words.

#include <cstddef>
#include <cstdint>

#include "kernels/hip/dense_tuning.h"
#include "kernels/hip/words.h"

namespace ferry::hip {

/// Shared memory spreads this many bytes over its banks. Swizzles move words within such a line.
inline constexpr int kBankLineBytes = 128;
/// The address bits that number the words of such a line.
inline constexpr std::uint32_t kBankWordBits = kBankLineBytes - kWordBytes;

/// An aligned source word and its offset in the tile. Without `from` there is nothing to move.
struct TileWord {
  const std::byte* from;
  std::uint32_t shared;
};

/// The whole block moves the words `locate(0)` up to `locate(count)`. See `await_tile`.
template <class Locate>
__device__ __forceinline__ void load_tile(std::byte* tile, std::uint32_t count,
                                          const Readable& readable, const Locate& locate) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  for (std::uint32_t item = threadIdx.x; item < count; item += kDenseThreads) {
    const TileWord word = locate(item);
    if (word.from == nullptr) continue;
    if (readable.holds_word(word.from)) {
      const auto to = static_cast<std::uint32_t>(__cvta_generic_to_shared(tile + word.shared));
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(word.from)
                   : "memory");
    } else {
      store(tile + word.shared, load_within(word.from, readable));
    }
  }
#else
  constexpr int kInFlight = 4;
  for (std::uint32_t first = threadIdx.x; first < count; first += kInFlight * kDenseThreads) {
    TileWord words[kInFlight] = {};
    Word values[kInFlight] = {};
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      const std::uint32_t item = first + i * kDenseThreads;
      if (item < count) words[i] = locate(item);
      if (words[i].from != nullptr) values[i] = load_within(words[i].from, readable);
    }
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      if (words[i].from != nullptr) store(tile + words[i].shared, values[i]);
    }
  }
#endif
}

/// A barrier, after which the tile holds what `load_tile` asked for.
__device__ __forceinline__ void await_tile() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncthreads();
}

}  // namespace ferry::hip
