// A gather of small values from more than the cache holds. Memory serves random reads far more
// slowly than ordered ones, so each tile of points is sorted by the part of the target, the bin,
// that it reads. All tiles then sweep the target together, and their values are put back in order.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>

#include "ferry/status.h"
#include "kernels/hip/walk/list.h"
#include "kernels/hip/walk/operations.h"
#include "kernels/hip/walk/tuning.h"

namespace ferry::hip::walk {
namespace {

constexpr unsigned kThreads = 512;
constexpr int kBatch = 8;
constexpr unsigned kTile = kThreads * kBatch;
constexpr unsigned kBins = 64;

/// A point's place in its sorted tile, or one of these.
constexpr std::uint16_t kSkipped = 0xffff;
constexpr std::uint16_t kZero = 0xfffe;

struct Bins {
  Address low;             ///< Of the target.
  std::uint32_t per_byte;  ///< Bins, times 2^32.
  int width;
  std::uint16_t* reads;    ///< For each tile, how many it sorted, or `kSkipped` if it is done.
  std::uint16_t* places;   ///< For each point.
  std::uint32_t* offsets;  ///< From `low`, in sorted order.
  Address values;          ///< Likewise.
};

/// Each point's offset from the target's start, or `kSkipped` or `kZero` with all higher bits set.
using Offsets = std::uint32_t[kBatch];

__device__ __forceinline__ constexpr std::uint32_t offset_for(std::uint16_t place) {
  return 0xffff0000U | place;
}

__device__ __forceinline__ bool is_read(std::uint32_t offset) { return offset < offset_for(kZero); }

/// A whole batch of sites would not fit the registers.
__device__ __forceinline__ void locate(const List& list, Address low, std::uint32_t first,
                                       Offsets& offsets) {
  constexpr int kHalf = kBatch / 2;
  each<2>([&](int half) {
    Site<std::uint32_t> sites[kHalf];
    locate_in_list<ListKind::gather>(list, false, first + half * kHalf * kThreads, kThreads, sites);
    each<kHalf>([&](int k) {
      offsets[half * kHalf + k] = !sites[k].live      ? offset_for(kSkipped)
                                  : !sites[k].sourced ? offset_for(kZero)
                                                      : std::uint32_t(sites[k].from - low);
    });
  });
}

/// Whether a tile gains nothing from sorting, because its points mostly read the same bin as their
/// neighbours, or the same cache lines as others.
__device__ __forceinline__ bool is_local(const Bins& bins, const Offsets& offsets) {
  constexpr int kHashBits = 16;
  constexpr unsigned kCells = (1U << kHashBits) / 32;
  __shared__ unsigned seen[kCells];
  each<kCells / kThreads>([&](int k) { seen[k * kThreads + threadIdx.x] = 0; });
  __syncthreads();
  int local = 0;
  each<kBatch>([&](int k) {
    const std::uint32_t bin = __umulhi(offsets[k], bins.per_byte);
    const std::uint32_t hash = offsets[k] / 128 * 0x9e3779b9U >> (32 - kHashBits);
    const unsigned bit = 1U << (hash % 32);
    if (bin == device::wave_shuffle_xor(bin, 1) || (atomicOr(&seen[hash / 32], bit) & bit) != 0) {
      ++local;
    }
  });
  return __syncthreads_count(local >= kBatch / 2 ? 1 : 0) > static_cast<int>(kThreads / 2);
}

__device__ __forceinline__ void gather_directly(const List& list, const Bins& bins,
                                                std::uint32_t first, const Offsets& offsets) {
  with_width<8>(bins.width, [&](auto granule) {
    using T = decltype(granule);
#pragma unroll 1
    for (std::uint32_t field = 0; field < list.fields; ++field) {
      const Address from = bins.low + field * list.field_strides.target;
      const Address to = list.direct + field * list.field_strides.direct;
      T values[kBatch] = {};
      each<kBatch>([&](int k) {
        if (is_read(offsets[k])) values[k] = read<T>(from + offsets[k]);
      });
      each<kBatch>([&](int k) {
        if (offsets[k] == offset_for(kSkipped)) return;
        write(stepped(to, first + k * kThreads, list.direct_stride), values[k]);
      });
    }
  });
}

/// A local tile is gathered at once.
__global__ __launch_bounds__(kThreads, 3) void sort_kernel(FERRY_GRID_CONSTANT(List) list,
                                                           const Bins bins) {
  __shared__ unsigned counts[kBins];
  __shared__ unsigned starts[kBins + 1];
  __shared__ std::uint32_t sorted[kTile];
  const std::uint32_t first = blockIdx.x * kTile + threadIdx.x;
  Offsets offsets;
  locate(list, bins.low, first, offsets);
  if (threadIdx.x < kBins) counts[threadIdx.x] = 0;
  if (is_local(bins, offsets)) {
    if (threadIdx.x == 0) bins.reads[blockIdx.x] = kSkipped;
    return gather_directly(list, bins, first, offsets);
  }

  unsigned places[kBatch];
  each<kBatch>([&](int k) {
    places[k] = is_read(offsets[k]) ? atomicAdd(&counts[__umulhi(offsets[k], bins.per_byte)], 1U)
                                    : offsets[k];
  });
  __syncthreads();
  if (threadIdx.x <= kBins) {
    unsigned start = 0;
#pragma unroll 8
    for (unsigned bin = 0; bin < threadIdx.x; ++bin) start += counts[bin];
    starts[threadIdx.x] = start;
    if (threadIdx.x == kBins) bins.reads[blockIdx.x] = static_cast<std::uint16_t>(start);
  }
  __syncthreads();
  each<kBatch>([&](int k) {
    if (is_read(offsets[k])) {
      places[k] += starts[__umulhi(offsets[k], bins.per_byte)];
      sorted[places[k]] = offsets[k];
    }
    bins.places[first + k * kThreads] = static_cast<std::uint16_t>(places[k]);
  });
  __syncthreads();
  for (unsigned i = threadIdx.x; i < starts[kBins]; i += kThreads) {
    bins.offsets[blockIdx.x * kTile + i] = sorted[i];
  }
}

/// A small block for each tile, so that all run at once. They keep in step unaided, since those in
/// front miss the cache and those behind hit it.
template <class T>
__global__ __launch_bounds__(kThreads) void fetch_kernel(const Bins bins, Address target) {
  constexpr int kInFlight = 2;  // With 4, a gather from 256 MiB takes 8% longer.
  const unsigned reads = bins.reads[blockIdx.x];
  if (reads == kSkipped) return;
  const std::uint32_t end = blockIdx.x * kTile + reads;
  for (std::uint32_t first = blockIdx.x * kTile + threadIdx.x; first < end;
       first += blockDim.x * kInFlight) {
    const auto place = [&](int k) { return first + k * blockDim.x; };
    std::uint32_t offsets[kInFlight];
    T values[kInFlight];
    each<kInFlight>([&](int k) {
      offsets[k] =
          read<std::uint32_t>(address_bits(bins.offsets + lesser(place(k), end - 1)), true);
    });
    each<kInFlight>([&](int k) { values[k] = read<T>(target + offsets[k]); });
    each<kInFlight>([&](int k) {
      if (place(k) < end) write_once(bins.values + place(k) * sizeof(T), values[k]);
    });
  }
}

template <class T>
__global__ __launch_bounds__(kThreads) void restore_kernel(const Bins bins, Address to,
                                                           std::int32_t stride) {
  __shared__ T values[kTile];
  const unsigned reads = bins.reads[blockIdx.x];
  if (reads == kSkipped) return;
  const std::uint32_t first = blockIdx.x * kTile + threadIdx.x;
  unsigned places[kBatch];
  each<kBatch>([&](int k) { places[k] = bins.places[first + k * kThreads]; });
  T fetched[kBatch];
  each<kBatch>([&](int k) {
    const bool is_fetched = k * kThreads + threadIdx.x < reads;
    fetched[k] = is_fetched ? global<const T>(bins.values)[first + k * kThreads] : 0;
  });
  each<kBatch>([&](int k) { values[k * kThreads + threadIdx.x] = fetched[k]; });
  __syncthreads();
  each<kBatch>([&](int k) {
    if (places[k] == kSkipped) return;
    write<T>(stepped(to, first + k * kThreads, stride), places[k] == kZero ? 0 : values[places[k]]);
  });
}

template <class T>
void launch_fields(Launcher& launcher, const List& list, const Bins& bins, unsigned tiles) {
  // More threads would spread over more of the target than the cache holds.
  const auto wanted = static_cast<unsigned>(launcher.limits().multiprocessors) * kThreads;
  const unsigned threads = std::clamp(std::bit_floor(wanted / tiles), 32U, kThreads);
  for (std::uint32_t field = 0; field < list.fields; ++field) {
    hipLaunchKernelGGL((fetch_kernel<T>), tiles, threads, 0, launcher.stream(), bins,
                       bins.low + field * list.field_strides.target);
    launcher.launched();
    hipLaunchKernelGGL((restore_kernel<T>), tiles, kThreads, 0, launcher.stream(), bins,
                       list.direct + field * list.field_strides.direct, list.direct_stride);
    launcher.launched();
  }
}

void gather_round(Launcher& launcher, const List& list, const Bins& bins) {
  const unsigned tiles = (list.items - 1) / kTile + 1;
  hipLaunchKernelGGL(sort_kernel, tiles, kThreads, 0, launcher.stream(), list, bins);
  launcher.launched();
  switch (bins.width) {
    case 1: return launch_fields<std::uint8_t>(launcher, list, bins, tiles);
    case 2: return launch_fields<std::uint16_t>(launcher, list, bins, tiles);
    case 4: return launch_fields<std::uint32_t>(launcher, list, bins, tiles);
    default: return launch_fields<std::uint64_t>(launcher, list, bins, tiles);
  }
}

/// Returns false if the device has no room, since the gather can do without.
bool allocate(Launcher& launcher, Bins& bins, std::size_t tiles) {
  const std::size_t room = tiles * kTile;
  const std::size_t shorts = room + tiles;
  try {
    bins.offsets =
        static_cast<std::uint32_t*>(launcher.scratch(room * (4 + bins.width) + shorts * 2));
  } catch (const Error&) {
    return false;
  }
  bins.values = address_bits(bins.offsets + room);
  bins.places = reinterpret_cast<std::uint16_t*>(bins.values + room * bins.width);
  bins.reads = bins.places + room;
  return true;
}

}  // namespace

bool gather_by_bins(Launcher& launcher, const Route& route) {
  const Job& job = *route.job;
  if (!job.from.search || launcher.crosses_link() || job.run > 8 ||
      route.count < kTuning.least_binned_points) {
    return false;
  }
  const std::int64_t bytes = job.from.search->addresses.width() + job.run;
  const std::int64_t rounds = divide_up(route.count, kTuning.binned_points);
  const std::int64_t points = divide_up(route.count, rounds);
  const auto cache = static_cast<std::int64_t>(launcher.limits().l2_bytes);
  if (cache == 0 ||
      static_cast<double>(bytes) < static_cast<double>(cache) * kTuning.binned_caches ||
      bytes + cache > points * kTuning.binned_bytes_per_point) {
    return false;
  }
  const std::optional<List> list = make_list(route);
  if (!list || list->kind != ListKind::gather || list->words.divisor() != 1 ||
      list->repeat.extent != 1) {
    return false;
  }
  static_assert(kTuning.binned_points * kTuning.binned_bytes_per_point < kNarrowLimit);
  Bins bins{};
  bins.low = job.from.search->addresses.low + job.from.base;
  bins.per_byte = static_cast<std::uint32_t>((std::int64_t{kBins} << 32) / (bytes + kBins));
  bins.width = static_cast<int>(job.run);
  if (!allocate(launcher, bins, divide_up(points, kTile))) return false;
  for (Route round = route; round.first < route.first + route.count; round.first += points) {
    round.count = std::min(points, route.first + route.count - round.first);
    gather_round(launcher, make_list(round).value(), bins);
  }
  return true;
}

}  // namespace ferry::hip::walk
