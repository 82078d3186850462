#pragma once

// Full-width access to bytes at any alignment. Memory is read and written in aligned 16-byte words;
// shifts in registers make up the difference, and only edges take narrow accesses.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>

#include "ferry/detail/arithmetic.h"
#include "ferry/device/hip.h"
#include "kernels/hip/hardware.h"

namespace ferry::hip {

using detail::divide_up;
using detail::round_up;

/// The widest access of one thread, least significant part first.
struct alignas(kWordBytes) Word {
  std::uint32_t parts[4];
};

/// The type that moves `Bytes` aligned bytes in one access: 1, 2, 4, 8 or 16.
template <int Bytes>
using Granule = std::tuple_element_t<
    std::countr_zero(static_cast<unsigned>(Bytes)),
    std::tuple<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, Word>>;

/// The largest granule that divides every size, stride and address that was OR-ed into `bits`.
constexpr int granule_of(std::int64_t bits) {
  return 1 << std::countr_zero(static_cast<std::uint64_t>(bits) | kWordBytes);
}

/// Calls `visit` with a granule's size as a `std::integral_constant`.
template <class Visit>
__device__ __forceinline__ void with_granule(int bytes, const Visit& visit) {
  if (bytes == 16) return visit(std::integral_constant<int, 16>{});
  if (bytes == 8) return visit(std::integral_constant<int, 8>{});
  if (bytes == 4) return visit(std::integral_constant<int, 4>{});
  if (bytes == 2) return visit(std::integral_constant<int, 2>{});
  visit(std::integral_constant<int, 1>{});
}

__host__ __device__ inline std::int64_t address_bits(const void* address) {
  return reinterpret_cast<std::intptr_t>(address);
}

/// How far an address lies past the start of its word.
__host__ __device__ inline int misalignment(const void* address) {
  return static_cast<int>(address_bits(address) & (kWordBytes - 1));
}

template <class T>
__device__ __forceinline__ T load(const std::byte* address) {
  return *reinterpret_cast<const T*>(address);
}

/// Like `load`, of global memory whose neighbours nobody wants. A plain load that misses brings a
/// whole line into the cache, and this one half as much.
template <class T>
__device__ __forceinline__ T load_alone(const std::byte* address) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 750
  std::uint32_t parts[4] = {};
  if constexpr (sizeof(T) == 16) {
    asm volatile("ld.global.L1::no_allocate.L2::64B.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(parts[0]), "=r"(parts[1]), "=r"(parts[2]), "=r"(parts[3])
                 : "l"(address));
  } else if constexpr (sizeof(T) == 8) {
    asm volatile("ld.global.L1::no_allocate.L2::64B.v2.u32 {%0, %1}, [%2];"
                 : "=r"(parts[0]), "=r"(parts[1])
                 : "l"(address));
  } else if constexpr (sizeof(T) == 4) {
    asm volatile("ld.global.L1::no_allocate.L2::64B.u32 %0, [%1];" : "=r"(parts[0]) : "l"(address));
  } else if constexpr (sizeof(T) == 2) {
    asm volatile("ld.global.L1::no_allocate.L2::64B.u16 %0, [%1];" : "=r"(parts[0]) : "l"(address));
  } else {
    asm volatile("ld.global.L1::no_allocate.L2::64B.u8 %0, [%1];" : "=r"(parts[0]) : "l"(address));
  }
  T value;
  memcpy(&value, parts, sizeof value);
  return value;
#else
  return load<T>(address);
#endif
}

template <class T>
__device__ __forceinline__ void store(std::byte* address, const T& value) {
  *reinterpret_cast<T*>(address) = value;
}

template <class T>
__device__ __forceinline__ T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
__device__ __forceinline__ T greater(T a, T b) {
  return b > a ? b : a;
}

__device__ __forceinline__ std::uint64_t join(std::uint32_t low, std::uint32_t high) {
  return std::uint64_t{high} << 32 | low;
}

/// The 32 bits that start `bits` into `low` followed by `high`. `bits` is under 32.
__device__ __forceinline__ std::uint32_t funnel(std::uint32_t low, std::uint32_t high, int bits) {
  return static_cast<std::uint32_t>(join(low, high) >> (bits & 31));
}

/// The word that starts `bytes` into five parts. `bytes` is under 4.
__device__ __forceinline__ Word shift_down(const std::uint32_t (&parts)[5], int bytes) {
  Word word;
#pragma unroll
  for (int i = 0; i < 4; ++i) word.parts[i] = funnel(parts[i], parts[i + 1], 8 * bytes);
  return word;
}

/// The word that starts `bytes` into `low` followed by `high`. `bytes` is under 16.
__device__ __forceinline__ Word shift_down(const Word& low, const Word& high, int bytes) {
  // Selects, because a run-time index would move the registers to memory.
  const std::uint32_t eight[8] = {low.parts[0],  low.parts[1],  low.parts[2],  low.parts[3],
                                  high.parts[0], high.parts[1], high.parts[2], high.parts[3]};
  std::uint32_t six[6];
#pragma unroll
  for (int i = 0; i < 6; ++i) six[i] = (bytes & 8) != 0 ? +eight[i + 2] : +eight[i];
  std::uint32_t five[5];
#pragma unroll
  for (int i = 0; i < 5; ++i) five[i] = (bytes & 4) != 0 ? +six[i + 1] : +six[i];
  return shift_down(five, bytes & 3);
}

/// The first `bytes` bytes of `head`, and the others of `tail`.
__device__ __forceinline__ Word splice(const Word& head, const Word& tail, int bytes) {
  Word word;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const int kept = bytes - 4 * i;
    const std::uint32_t from_tail = kept >= 4 ? 0 : ~0U << (8 * greater(kept, 0));
    word.parts[i] = (head.parts[i] & ~from_tail) | (tail.parts[i] & from_tail);
  }
  return word;
}

/// Granule number `index` of a word. The index must be known at compile time, as in `deposit`.
template <int Bytes>
__device__ __forceinline__ Granule<Bytes> extract(const Word& word, int index) {
  if constexpr (Bytes == kWordBytes) {
    return word;
  } else if constexpr (Bytes == 8) {
    return join(word.parts[2 * index], word.parts[2 * index + 1]);
  } else {
    return static_cast<Granule<Bytes>>(word.parts[index * Bytes / 4] >> (index * Bytes % 4 * 8));
  }
}

/// Sets granule number `index` of a word, which is zero so far.
template <int Bytes>
__device__ __forceinline__ void deposit(Word& word, int index, const Granule<Bytes>& value) {
  if constexpr (Bytes == kWordBytes) {
    word = value;
  } else if constexpr (Bytes == 8) {
    word.parts[2 * index] = static_cast<std::uint32_t>(value);
    word.parts[2 * index + 1] = static_cast<std::uint32_t>(value >> 32);
  } else {
    word.parts[index * Bytes / 4] += std::uint32_t{value} << (index * Bytes % 4 * 8);
  }
}

/// One bit for each byte of a word from `begin` up to `end`, which are 0 to 16.
__device__ __forceinline__ std::uint32_t byte_mask(int begin, int end) {
  return ~(~0U << end) & (~0U << begin);
}

namespace edge {

/// Stores the marked bytes of the part that holds byte `byte`, unless it is marked whole.
__device__ __forceinline__ void store_ragged_part(std::byte* address, const Word& word, int byte,
                                                  std::uint32_t mask) {
  const std::uint32_t even = (byte & 8) != 0 ? +word.parts[2] : +word.parts[0];
  const std::uint32_t odd = (byte & 8) != 0 ? +word.parts[3] : +word.parts[1];
  const std::uint32_t part = (byte & 4) != 0 ? odd : even;
  const std::uint32_t marked = mask >> (byte & 12) & 15;
  if (marked == 15) return;
  std::byte* const target = address + (byte & 12);
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    if ((marked >> i & 1) != 0) store(target + i, static_cast<std::uint8_t>(part >> (8 * i)));
  }
}

/// The bytes of an aligned word from `begin` up to `end`, and zeros for the others.
__attribute__((noinline)) __device__ inline Word load_bytes(const std::byte* address, int begin,
                                                            int end) {
  Word word{};
#pragma unroll
  for (int i = 0; i < kWordBytes; ++i) {
    if (i >= begin && i < end) deposit<1>(word, i, load<std::uint8_t>(address + i));
  }
  return word;
}

}  // namespace edge

/// Stores a word's bytes from `begin` up to `end`, and no others, where 0 <= begin < end <= 16.
/// `address` is aligned, and is where byte 0 would go.
__device__ __forceinline__ void store_part(std::byte* address, const Word& word, int begin,
                                           int end) {
  if (end - begin == kWordBytes) {
    store(address, word);
    return;
  }
  const std::uint32_t mask = byte_mask(begin, end);
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    std::byte* const target = address + std::ptrdiff_t{8} * half;
    const std::uint32_t marked = mask >> (8 * half) & 0xff;
    if (marked == 0xff) {
      store(target, extract<8>(word, half));
    } else if ((marked & 0x0f) == 0x0f) {
      store(target, extract<4>(word, 2 * half));
    } else if ((marked & 0xf0) == 0xf0) {
      store(target + 4, extract<4>(word, 2 * half + 1));
    }
  }
  if (((begin | end) & 3) == 0) return;
  // A row's edge has one ragged end, so its first and last words share this pass.
  const int ragged = (begin & 3) != 0 ? begin : end;
  edge::store_ragged_part(address, word, ragged, mask);
  if ((end & 3) != 0 && (end ^ ragged) > 3) edge::store_ragged_part(address, word, end, mask);
}

/// Follows stores that leave sectors of a line written in part. The cache must read the rest of
/// such a sector before it can write it back, and that costs least when asked for now.
__device__ __forceinline__ void settle_line([[maybe_unused]] const std::byte* address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address) : "memory");
#endif
}

/// Follows the store at one end of a run.
__device__ __forceinline__ void settle_edge(const std::byte* word, const std::byte* edge) {
  if (address_bits(edge) % kSectorBytes != 0) settle_line(word);
}

/// The bytes that may be read.
struct Readable {
  const std::byte* begin;
  const std::byte* end;

  __device__ bool holds_word(const std::byte* address) const {
    return address >= begin && address + kWordBytes <= end;
  }
};

/// Loads an aligned word that has at least one readable byte. The others come as zeros.
__device__ __forceinline__ Word load_within(const std::byte* address, const Readable& readable) {
  if (readable.holds_word(address)) return load<Word>(address);
  return edge::load_bytes(
      address, static_cast<int>(greater<std::ptrdiff_t>(readable.begin - address, 0)),
      static_cast<int>(lesser<std::ptrdiff_t>(readable.end - address, kWordBytes)));
}

}  // namespace ferry::hip
