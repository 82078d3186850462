#pragma once

// Indivisible updates of any value on a GPU, for built-in reductions and users' alike. A value of
// 1, 2, 4 or 8 bytes that is aligned to its size goes by compare-and-swap, and any other under a
// lock. The choice depends only on the address and the size, so all reductions agree on it.

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "ferry/device/hip.h"

namespace ferry::device {

/// Zero-initialised words in device memory.
struct Locks {
  unsigned* words = nullptr;
  std::uint32_t count = 0;
};

namespace detail {

/// Thousands of threads that retry one word would let only one through for each round of them all.
/// The lanes of one wave get their turns first, since they sleep together. The wait is many short
/// sleeps of a random number, because long ones all end on the same tick of the timer.
__device__ __forceinline__ void back_off(unsigned failures) {
  constexpr unsigned kFree = 32;
  if (failures <= kFree) return;
  const unsigned level = failures - kFree < 64 ? failures - kFree : 64;
  const unsigned random =
      ((blockIdx.x * 32 + threadIdx.x / 64) * 61 + failures) * 0x9e3779b9U >> 16;
  for (unsigned naps = random * level * level >> 16; naps != 0; --naps) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
    __nanosleep(256);
#elif defined(__HIP_DEVICE_COMPILE__)
    __builtin_amdgcn_s_sleep(8);
#endif
  }
}

/// Tries once.
template <class Bits, class Change>
__device__ __forceinline__ bool swap_word(Bits* word, const Change& change) {
  const Bits seen = *static_cast<volatile Bits*>(word);
  const Bits wanted = change(seen);
  return wanted == seen || atomicCAS(word, seen, wanted) == seen;
}

__device__ __forceinline__ bool is_swappable(const std::byte* address, std::size_t size) {
  return size <= 8 && ((size | reinterpret_cast<std::uintptr_t>(address)) & (size - 1)) == 0;
}

/// Tries once to replace `size` swappable bytes with `change` of them, both held in the low end of
/// 64 bits. GPUs swap no less than 32 bits, so a smaller value goes with the rest of its aligned
/// word, which the swap leaves as it finds it, whoever else writes there.
template <class Change>
__device__ __forceinline__ bool try_swap(std::byte* address, std::size_t size,
                                         const Change& change) {
  if (size == 8) return swap_word(reinterpret_cast<unsigned long long*>(address), change);
  const auto skew = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(address) % 4);
  const unsigned mask = ~0U >> (32 - 8 * size) << (8 * skew);
  return swap_word(reinterpret_cast<unsigned*>(address - skew), [&](unsigned word) {
    const auto value = static_cast<unsigned>(change((word & mask) >> (8 * skew)));
    return (word & ~mask) | (value << (8 * skew) & mask);
  });
}

template <class Change>
__device__ __forceinline__ void swap_value(std::byte* address, std::size_t size,
                                           const Change& change) {
  for (unsigned failures = 0; !try_swap(address, size, change);) back_off(++failures);
}

/// Runs `body` under the lock of a value. It must reach the value by volatile accesses.
template <class Body>
__device__ __forceinline__ void with_lock(const Locks& locks, const std::byte* address,
                                          const Body& body) {
  const std::uint64_t hash = reinterpret_cast<std::uintptr_t>(address) * 0x9e3779b97f4a7c15 >> 32;
  unsigned* const lock = locks.words + (hash * locks.count >> 32);
  // Lanes in lock step leave a loop together, so the holder must let go inside it. The flag is
  // volatile to stop the compiler from moving that part out.
  volatile bool done = false;
  for (unsigned failures = 0; !done;) {
    if (atomicCAS(lock, 0U, 1U) == 0) {
      __threadfence();
      body();
      __threadfence();
      atomicExch(lock, 0U);
      done = true;
    } else {
      back_off(++failures);
    }
  }
}

/// Copies bytes of any alignment, past the caches that are private to a multiprocessor.
__device__ __forceinline__ void copy_volatile(void* to, const void* from, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i) {
    static_cast<volatile unsigned char*>(to)[i] =
        static_cast<const volatile unsigned char*>(from)[i];
  }
}

}  // namespace detail
}  // namespace ferry::device
