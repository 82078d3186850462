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

template <class Index, bool Scatters, class Move>
[[gnu::always_inline]] inline std::int64_t run(const Indexed job, const Move move) {
  const std::uint64_t mask = job.scalar == Scalar::uint32 ? UINT32_MAX : UINT64_MAX;
  const auto position = [&](std::int64_t i) {
    const std::int64_t index = detail::load<Index>(job.indices + i * job.index_stride);
    return (sizeof(Index) == 4 ? index & mask : index) - std::uint64_t(job.lo);
  };
  const std::byte* const array = Scatters ? job.to : job.from;
  const std::int64_t stride = Scatters ? job.to_stride : job.from_stride;
  const std::int64_t fetching = job.prefetches ? job.readable - kTuning.points_ahead : 0;
  for (std::int64_t i = 0; i < job.count; ++i) {
    if (i < fetching) {
      prefetch(displaced(array, std::int64_t(position(i + kTuning.points_ahead) * stride)));
    }
    const std::uint64_t at = position(i);
    if (at >= std::uint64_t(job.extent)) [[unlikely]] {
      return i;
    }
    move(job.to + (Scatters ? std::int64_t(at) : i) * job.to_stride,
         job.from + (Scatters ? i : std::int64_t(at)) * job.from_stride);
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
