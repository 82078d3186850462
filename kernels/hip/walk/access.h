#pragma once

// Reads and writes of global memory by address, in words and in slots.

#include <cstdint>
#include <type_traits>

#include "ferry/device/hip.h"
#include "kernels/hip/walk/walker.h"
#include "kernels/hip/words.h"

namespace ferry::hip::walk {

/// Calls `body(0)` to `body(Count - 1)`, unrolled so that arrays stay in registers.
template <int Count, class Body>
__device__ __forceinline__ void each(const Body& body) {
#pragma unroll
  for (int k = 0; k < Count; ++k) body(k);
}

/// Calls `body(Granule<bytes>{})`, for a power of two up to `Widest`.
template <int Widest, class Body>
__device__ __forceinline__ void with_width(int bytes, const Body& body) {
  if constexpr (Widest > 1) {
    if (bytes < Widest) return with_width<Widest / 2>(bytes, body);
  }
  body(Granule<Widest>{});
}

template <class Offset>
__device__ __forceinline__ Address shifted(Address base, Offset offset) {
  return base + static_cast<Address>(static_cast<std::make_signed_t<Offset>>(offset));
}

/// Without the hint, nvcc takes an address made from an integer to be in any kind of memory, and
/// uses slower instructions.
template <class T>
__device__ __forceinline__ T* global(Address address) {
  T* const pointer = reinterpret_cast<T*>(address);
#ifdef __CUDA_ARCH__
  __builtin_assume(__isGlobal(pointer));
#endif
  return pointer;
}

template <class T>
__device__ __forceinline__ T read(Address address) {
  return *global<const T>(address);
}

template <class T>
__device__ __forceinline__ void write(Address address, const T& value) {
  *global<T>(address) = value;
}

/// Like `read`. If `once`, the bytes are the first to leave the cache.
template <class T>
__device__ __forceinline__ T read(Address address, [[maybe_unused]] bool once) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(T) < kWordBytes) {
    if (once) return __ldcs(reinterpret_cast<const T*>(address));
  }
#endif
  return read<T>(address);
}

template <class T>
__device__ __forceinline__ void write_once(Address address, const T& word) {
#ifdef __CUDA_ARCH__
  using Native = std::conditional_t<sizeof(T) == kWordBytes, uint4, T>;
  __stcs(reinterpret_cast<Native*>(address), __builtin_bit_cast(Native, word));
#else
  write(address, word);
#endif
}

/// Starts to bring a byte's line into the L2 cache.
__device__ __forceinline__ void prefetch([[maybe_unused]] Address address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

/// Up to 8 bytes of any alignment.
__device__ __forceinline__ std::uint64_t read_bytes(Address address, int count) {
  std::uint64_t bits = 0;
#pragma unroll 1
  for (int i = count - 1; i >= 0; --i) bits = bits << 8 | read<std::uint8_t>(address + i);
  return bits;
}

/// A site's bytes, as they lie in one aligned word of the destination.
struct Slot {
  Address from;  ///< Where byte 0 of the word would come from.
  Address to;
  int begin;
  int end;
  bool sourced;

  template <class Offset>
  __device__ __forceinline__ static Slot of(const Site<Offset>& site) {
    using Signed = std::make_signed_t<Offset>;
    const Offset start = site.along - static_cast<Offset>(site.to % kWordBytes);
    const auto clamp = [&](Offset limit) {
      return static_cast<int>(
          lesser<Signed>(greater<Signed>(static_cast<Signed>(limit - start), 0), kWordBytes));
    };
    return {shifted(site.from, start), shifted(site.to, start), clamp(site.begin),
            site.live ? clamp(site.end) : 0, site.sourced};
  }

  /// Whether the site's run covers only part of the cache sector that this slot lies in.
  template <class Offset>
  __device__ __forceinline__ bool shares_sector(const Site<Offset>& site) const {
    const Offset sector = static_cast<Offset>(to - to % kSectorBytes - site.to) - site.begin;
    const Offset length = site.end - site.begin;
    return length < kSectorBytes || sector > length - kSectorBytes;
  }

  /// Reads this slot's bytes, and no others, of the word at `address`. All is aligned to `Grain`.
  template <class Grain>
  __device__ __forceinline__ Word read_at(Address address) const {
    constexpr int kSize = sizeof(Grain);
    if (end - begin == kWordBytes && address % kWordBytes == 0) return read<Word>(address);
    const std::uint32_t mask = byte_mask(begin, end);
    Grain grains[kWordBytes / kSize] = {};
    each<kWordBytes / kSize>([&](int i) {
      if ((mask >> (i * kSize) & 1) != 0) grains[i] = read<Grain>(address + Address(i) * kSize);
    });
    Word word{};
    each<kWordBytes / kSize>([&](int i) { deposit<kSize>(word, i, grains[i]); });
    return word;
  }

  template <class Grain>
  __device__ __forceinline__ Word read_source(const Word& constant) const {
    return sourced ? read_at<Grain>(from) : constant;
  }

  __device__ __forceinline__ void write_back(const Word& word) const {
    if (begin < end) store_part(global<std::byte>(to), word, begin, end);
  }
};

}  // namespace ferry::hip::walk
