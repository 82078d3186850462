#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "ferry/reduction.h"
#include "kernels/host/shapes.h"

namespace ferry::host {

/// The commonest gather or scatter: single elements, through a list of integers, in one array. Its
/// loop reads the indices itself, which is twice as fast as listing addresses while data is cached.
struct Indexed {
  const std::byte* indices = nullptr;
  std::int64_t index_stride = 0;
  Scalar scalar = Scalar::int64;
  std::int64_t count = 0;
  /// How many indices may be read, to look ahead. At least `count`.
  std::int64_t readable = 0;
  /// The array's bounds. `lo` is not negative unless the indices are signed.
  std::int64_t lo = 0;
  std::int64_t extent = 0;
  bool scatters = false;
  bool prefetches = false;

  std::int64_t element = 0;
  /// On the indexed side, the address is that of `lo`.
  std::byte* to = nullptr;
  std::int64_t to_stride = 0;
  const std::byte* from = nullptr;
  std::int64_t from_stride = 0;
};

namespace indexed {

/// For data that is read once, and so should not push the array out of the caches.
inline void prefetch_once(const std::byte* address) { __builtin_prefetch(address, 0, 0); }

template <class Index, bool Scatters, class Move>
[[gnu::always_inline]] inline std::int64_t run(const Indexed job, const Move move) {
  const std::uint64_t mask = job.scalar == Scalar::uint32 ? UINT32_MAX : UINT64_MAX;
  const auto position = [&](std::int64_t i) {
    const std::int64_t index = detail::load<Index>(job.indices + i * job.index_stride);
    return (sizeof(Index) == 4 ? index & mask : index) - std::uint64_t(job.lo);
  };
  const std::byte* const array = Scatters ? job.to : job.from;
  const std::int64_t stride = Scatters ? job.to_stride : job.from_stride;
  const std::byte* const direct = Scatters ? job.from : job.to;
  const std::int64_t direct_stride = Scatters ? job.from_stride : job.to_stride;
  const auto move_point = [&](std::int64_t i) {
    const auto at = static_cast<std::int64_t>(position(i));
    if (position(i) >= std::uint64_t(job.extent)) [[unlikely]] {
      return false;
    }
    move(job.to + (Scatters ? at : i) * job.to_stride,
         job.from + (Scatters ? i : at) * job.from_stride);
    return true;
  };

  constexpr std::int64_t kGroup = 8;
  const std::int64_t lead = kTuning.points_ahead;
  const std::int64_t fetching = job.prefetches ? std::min(job.count, job.readable - lead) : 0;
  std::int64_t i = 0;
  while (i + kGroup <= fetching) {
    prefetch_once(displaced(job.indices, (i + 3 * lead) * job.index_stride));
    if (Scatters) prefetch_once(displaced(direct, (i + 2 * lead) * direct_stride));
#pragma GCC unroll 4
    for (std::int64_t k = 0; k < kGroup; ++k, ++i) {
      prefetch(displaced(array, std::int64_t(position(i + lead) * stride)));
      if (!move_point(i)) return i;
    }
  }
  for (; i < job.count; ++i) {
    if (!move_point(i)) return i;
  }
  return job.count;
}

}  // namespace indexed

/// Calls `move(to, from)` for each point before the first bad index, and returns how many that is.
template <bool Scatters, class Move>
std::int64_t for_each_indexed(const Indexed& job, const Move move) {
  return size_of(job.scalar) == 4 ? indexed::run<std::int32_t, Scatters>(job, move)
                                  : indexed::run<std::int64_t, Scatters>(job, move);
}

/// Runs `for_each_indexed` with some move.
using IndexedKernel = std::int64_t (*)(const Indexed&);

/// Null unless the element's size is a power of two up to 16.
IndexedKernel indexed_copier(std::int64_t element);

}  // namespace ferry::host
