#pragma once

// NOLINTBEGIN(readability-identifier-naming,bugprone-reserved-identifier): HIP chose these names.

#include <atomic>
#include <bit>
#include <cfloat>
#include <cstdint>
#include <cstring>
#include <functional>
#include <type_traits>

#define __host__
#define __device__
#define __global__
#define __forceinline__ inline
#define __noinline__  // Empty, because the standard library uses the name inside attributes.
#define __launch_bounds__(...)
// One block runs at a time in the whole process.
#define __shared__ static

struct dim3 {
  constexpr dim3(unsigned along_x = 1, unsigned along_y = 1, unsigned along_z = 1) noexcept
      : x(along_x), y(along_y), z(along_z) {}
  unsigned x, y, z;
};

namespace ferry::emulation {

template <class T>
struct alignas(2 * sizeof(T)) Vector2 {
  T x, y;
};
template <class T>
struct Vector3 {
  T x, y, z;
};
template <class T>
struct alignas(4 * sizeof(T)) Vector4 {
  T x, y, z, w;
};

#pragma GCC visibility push(default)
void* dynamic_shared();
/// Waits for the block's other threads, and counts those whose predicate holds.
int meet_block(bool predicate);
/// Waits for the wave's other lanes, and gives the value of one of them.
std::uint64_t exchange(std::uint64_t value, int lane);
std::uint64_t ballot(bool predicate);
int lane();
/// Lets the block's other threads run.
void yield();
/// Does so on one call in several.
void maybe_yield();
#pragma GCC visibility pop

template <class T>
T shuffle(T value, int from) {
  static_assert(std::is_arithmetic_v<T> && (sizeof(T) == 4 || sizeof(T) == 8));
  using Word = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  return std::bit_cast<T>(static_cast<Word>(exchange(std::bit_cast<Word>(value), from)));
}

template <class T, class Combine>
T update(T* address, T operand, Combine combine) {
  static_assert(sizeof(T) >= 4 && !std::is_same_v<T, long> && !std::is_same_v<T, unsigned long>,
                "GPUs have atomics on int and long long only");
  const std::atomic_ref<T> word(*address);
  T seen = word.load();
  while (!word.compare_exchange_weak(seen, combine(seen, operand))) {
  }
  return seen;
}

}  // namespace ferry::emulation

#pragma GCC visibility push(default)
inline namespace ferry_emulated_hip {
extern dim3 threadIdx, blockIdx, blockDim, gridDim;
extern int warpSize;
}  // namespace ferry_emulated_hip
#pragma GCC visibility pop

using uchar4 = ferry::emulation::Vector4<unsigned char>;
using int2 = ferry::emulation::Vector2<int>;
using int3 = ferry::emulation::Vector3<int>;
using int4 = ferry::emulation::Vector4<int>;
using uint2 = ferry::emulation::Vector2<unsigned>;
using uint3 = ferry::emulation::Vector3<unsigned>;
using uint4 = ferry::emulation::Vector4<unsigned>;
using ulonglong2 = ferry::emulation::Vector2<unsigned long long>;
using float2 = ferry::emulation::Vector2<float>;

inline void __syncthreads() { ferry::emulation::meet_block(false); }
inline int __syncthreads_count(int holds) { return ferry::emulation::meet_block(holds != 0); }
inline void __threadfence() {}
inline void __threadfence_system() { std::atomic_thread_fence(std::memory_order_seq_cst); }

inline unsigned long long __ballot(int holds) { return ferry::emulation::ballot(holds != 0); }
template <class T>
T __shfl_down(T value, unsigned delta) {
  return ferry::emulation::shuffle(value, ferry::emulation::lane() + static_cast<int>(delta));
}
template <class T>
T __shfl_xor(T value, int mask) {
  return ferry::emulation::shuffle(value, ferry::emulation::lane() ^ mask);
}

template <class T>
T min(T a, T b) {
  return b < a ? b : a;
}
template <class T>
T max(T a, T b) {
  return a < b ? b : a;
}

template <class T>
T atomicAdd(T* address, std::type_identity_t<T> value) {
  static_assert(!std::is_same_v<T, long long>, "GPUs add 64-bit integers as unsigned");
  if constexpr (std::is_same_v<T, int>) {
    return std::atomic_ref<T>(*address).fetch_add(value);  // Wraps around.
  } else if constexpr (std::is_same_v<T, float>) {
    // Like NVIDIA's, it flushes subnormal numbers.
    return ferry::emulation::update(address, value, [](float a, float b) {
      const auto flush = [](float x) { return x > -FLT_MIN && x < FLT_MIN ? x * 0 : x; };
      return flush(flush(a) + flush(b));
    });
  } else {
    return ferry::emulation::update(address, value, std::plus<T>());
  }
}
template <class T>
T atomicMin(T* address, std::type_identity_t<T> value) {
  return ferry::emulation::update(address, value, min<T>);
}
template <class T>
T atomicMax(T* address, std::type_identity_t<T> value) {
  return ferry::emulation::update(address, value, max<T>);
}
template <class T>
T atomicAnd(T* address, std::type_identity_t<T> value) {
  return ferry::emulation::update(address, value, std::bit_and<T>());
}
template <class T>
T atomicOr(T* address, std::type_identity_t<T> value) {
  return ferry::emulation::update(address, value, std::bit_or<T>());
}
template <class T>
T atomicXor(T* address, std::type_identity_t<T> value) {
  return ferry::emulation::update(address, value, std::bit_xor<T>());
}
template <class T>
T atomicExch(T* address, std::type_identity_t<T> value) {
  return ferry::emulation::update(address, value, [](T, T next) { return next; });
}
template <class T>
T atomicCAS(T* address, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
  ferry::emulation::maybe_yield();  // So that another thread can get in first.
  const T seen = ferry::emulation::update(
      address, value, [expected](T now, T next) { return now == expected ? next : now; });
  if (seen != expected) ferry::emulation::yield();  // The caller may be spinning on a lock.
  return seen;
}

inline unsigned __umulhi(unsigned a, unsigned b) {
  return static_cast<unsigned>(std::uint64_t{a} * b >> 32);
}
inline int __popc(unsigned bits) { return std::popcount(bits); }
inline int __popcll(unsigned long long bits) { return std::popcount(bits); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }

// NOLINTEND(readability-identifier-naming,bugprone-reserved-identifier)
