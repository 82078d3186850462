// Numbers the entries of a list of ranges: a prefix sum of their lengths, and a directory into it.

#include <algorithm>
#include <bit>
#include <limits>
#include <string>

#include "kernels/hip/walk/job.h"
#include "kernels/hip/walk/walk.h"

namespace ferry::hip::walk {
namespace {

using Granule = Directory<std::uint64_t>::Granule;

constexpr std::uint64_t kMostChunks = 512;
constexpr int kRangesPerThread = 4;
constexpr std::uint64_t kRangesPerTile = std::uint64_t{kThreads} * kRangesPerThread;

/// Each block takes one chunk. Lengths come from the user's data and may be anything, so all sums
/// stop at `cap`, which is past the last entry in use.
struct Scan {
  Indices indices;
  std::uint64_t count;
  std::uint64_t chunk;
  std::uint64_t cap;
  std::uint64_t* chunk_sums;
  std::uint64_t* starts;  ///< `count + 1` of them.

  __device__ std::uint64_t add(std::uint64_t a, std::uint64_t b) const {
    return lesser(a + b, cap);
  }

  __device__ std::uint64_t length(std::uint64_t range) const {
    if (range >= count) return 0;
    const Address size = integer_bytes(indices);
    const std::uint64_t bias = indices.is_signed ? std::uint64_t{1} << 63 : 0;
    std::uint64_t volume = 1;
#pragma unroll 1
    for (int d = 0; d < indices.rank; ++d) {
      const Address at = indices.base + range * indices.range_stride + d * size;
      const std::uint64_t first = read_integer(indices, at) ^ bias;
      const std::uint64_t last = read_integer(indices, at + indices.rank * size) ^ bias;
      const __uint128_t product =
          last < first ? 0 : volume * (static_cast<__uint128_t>(last - first) + 1);
      volume = product < cap ? static_cast<std::uint64_t>(product) : cap;
    }
    return volume;
  }

  /// The sum of `value` over the threads before this one, and over the whole block.
  __device__ std::uint64_t before(std::uint64_t value, std::uint64_t& total) const {
    constexpr unsigned kGroup = 16;
    static_assert(kGroup * kGroup == kThreads);
    __shared__ std::uint64_t values[kThreads];
    __shared__ std::uint64_t groups[kGroup];
    const unsigned group = threadIdx.x / kGroup;
    values[threadIdx.x] = value;
    __syncthreads();
    std::uint64_t sum = 0;
    for (unsigned i = group * kGroup; i < threadIdx.x; ++i) sum = add(sum, values[i]);
    if (threadIdx.x % kGroup == kGroup - 1) groups[group] = add(sum, value);
    __syncthreads();
    total = 0;
    for (unsigned i = 0; i < kGroup; ++i) {
      if (i == group) sum = add(sum, total);
      total = add(total, groups[i]);
    }
    return sum;
  }
};

__global__ __launch_bounds__(kThreads) void sum_chunks(const Scan scan) {
  std::uint64_t sum = 0;
  for (std::uint64_t i = threadIdx.x; i < scan.chunk; i += kThreads) {
    sum = scan.add(sum, scan.length(blockIdx.x * scan.chunk + i));
  }
  std::uint64_t total = 0;
  scan.before(sum, total);
  if (threadIdx.x == 0) scan.chunk_sums[blockIdx.x] = total;
}

__global__ __launch_bounds__(kThreads) void scan_chunks(const Scan scan) {
  std::uint64_t earlier = 0;
  for (unsigned i = threadIdx.x; i < blockIdx.x; i += kThreads) {
    earlier = scan.add(earlier, scan.chunk_sums[i]);
  }
  std::uint64_t carried = 0;
  scan.before(earlier, carried);
  for (std::uint64_t tile = 0; tile < scan.chunk; tile += kRangesPerTile) {
    const std::uint64_t first =
        blockIdx.x * scan.chunk + tile + std::uint64_t{threadIdx.x} * kRangesPerThread;
    std::uint64_t within[kRangesPerThread];
    std::uint64_t sum = 0;
    each<kRangesPerThread>([&](int k) {
      within[k] = sum;
      sum = scan.add(sum, scan.length(first + k));
    });
    std::uint64_t total = 0;
    const std::uint64_t start = scan.add(carried, scan.before(sum, total));
    each<kRangesPerThread>([&](int k) {
      if (first + k <= scan.count) scan.starts[first + k] = scan.add(start, within[k]);
    });
    carried = scan.add(carried, total);
  }
}

__global__ __launch_bounds__(kThreads) void list_granules(const RangeTable table, Granule* granules,
                                                          std::uint64_t count) {
  const std::uint64_t number = std::uint64_t{blockIdx.x} * kThreads + threadIdx.x;
  if (number >= count) return;
  const std::uint64_t entry[1] = {table.lowest_entry + (number << table.directory.shift)};
  std::uint32_t low[1] = {0};
  std::uint32_t high[1] = {table.count};
  bisect(table.directory, entry, low, high);
  granules[number] = {low[0], 0};
}

template <class Kernel, class... Arguments>
void launch(Launcher& launcher, Kernel kernel, std::uint64_t blocks,
            const Arguments&... arguments) {
  hipLaunchKernelGGL(kernel, static_cast<unsigned>(blocks), kThreads, 0, launcher.stream(),
                     arguments...);
  launcher.launched();
}

}  // namespace

RangeTable scan_ranges(Launcher& launcher, const Indices& indices, const Ranges& ranges,
                       Span entries) {
  if (ranges.count >= std::numeric_limits<std::uint32_t>::max()) {
    throw Error(Code::limit_exceeded,
                "a GPU takes fewer than 2^32 - 1 ranges, not " + std::to_string(ranges.count));
  }
  const auto count = static_cast<std::uint64_t>(ranges.count);
  const auto lowest =
      static_cast<std::uint64_t>(std::max<std::int64_t>(ranges.first_entry + entries.low, 0));
  const auto cap = static_cast<std::uint64_t>(ranges.first_entry + entries.high) + 1;

  // A granule for every range or two leaves little to bisect.
  constexpr std::uint64_t kMostGranules = std::uint64_t{1} << 22;
  const auto shift =
      static_cast<int>(std::bit_width((cap - lowest) / std::min(count + 1, kMostGranules)));
  const std::uint64_t granule_count = ((cap - lowest - 1) >> shift) + 2;

  const std::uint64_t tiles = count / kRangesPerTile + 1;
  const std::uint64_t chunk = ((tiles - 1) / kMostChunks + 1) * kRangesPerTile;
  const auto chunks = static_cast<unsigned>(count / chunk + 1);
  auto* const words = static_cast<std::uint64_t*>(
      launcher.scratch((count + 1 + chunks + granule_count) * sizeof(std::uint64_t)));
  const Scan scan{indices, count, chunk, cap, words, words + chunks};
  auto* const granules = reinterpret_cast<Granule*>(scan.starts + count + 1);
  const RangeTable table{.directory = {.granules = granules, .starts = scan.starts, .shift = shift},
                         .lowest_entry = lowest,
                         .first_entry = static_cast<std::uint64_t>(ranges.first_entry),
                         .count = static_cast<std::uint32_t>(count)};

  if (chunks > 1) launch(launcher, sum_chunks, chunks - 1, scan);
  launch(launcher, scan_chunks, chunks, scan);
  launch(launcher, list_granules, (granule_count - 1) / kThreads + 1, table, granules,
         granule_count);
  return table;
}

}  // namespace ferry::hip::walk
