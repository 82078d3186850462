#pragma once

// Spreading a wave's reads over the banks of shared memory.

#include <algorithm>
#include <array>
#include <cstdint>

#include "kernels/hip/shared_tile.h"

namespace ferry::hip {

/// Moves words within their line of shared memory, by higher bits of their offset.
struct Swizzle {
  std::uint32_t shift = 0;
  std::uint32_t mask = 0;

  __host__ __device__ std::uint32_t operator()(std::uint32_t offset) const {
    return offset ^ (offset >> shift & mask);
  }
};

/// A swizzle, and the turns that some reads take under it.
struct SwizzleChoice {
  Swizzle swizzle;
  int turns;
};

/// Tries swizzles on as many threads as shared memory can serve at once, of which thread `i` reads
/// `access` bytes at `offset_of(i)`. Stops at the first that takes no more than `good_turns`.
template <class OffsetOf>
SwizzleChoice choose_swizzle(std::uint32_t access, int good_turns, const OffsetOf& offset_of) {
  constexpr std::uint32_t kBankBytes = 4;
  constexpr std::uint32_t kBanks = kBankLineBytes / kBankBytes;
  const std::uint32_t width = std::max(access, kBankBytes);

  // Threads that read the same place share a turn.
  std::array<std::uint32_t, kBanks> places{};
  auto* end = places.begin();
  for (std::uint32_t i = 0; i < kBankLineBytes / width; ++i) {
    *end = offset_of(i) & ~(width - 1);
    if (std::find(places.begin(), end, *end) == end) ++end;
  }
  const auto rate = [&](Swizzle swizzle) {
    std::array<std::uint8_t, kBanks> turns{};
    std::for_each(places.begin(), end,
                  [&](std::uint32_t place) { ++turns[swizzle(place) / kBankBytes % kBanks]; });
    return SwizzleChoice{swizzle, *std::max_element(turns.begin(), turns.end())};
  };

  SwizzleChoice best = rate({});
  // From the bits that number a line, up to the highest of a tile.
  for (std::uint32_t shift = 3; shift <= 9 && best.turns > good_turns; ++shift) {
    const SwizzleChoice choice = rate({shift, kBankWordBits});
    if (choice.turns < best.turns) best = choice;
  }
  return best;
}

}  // namespace ferry::hip
