// Fills and copies through a stencil.

#include <cstdint>
#include <optional>

#include "kernels/hip/walk/access.h"
#include "kernels/hip/walk/operations.h"
#include "kernels/hip/walk/stencil.h"
#include "kernels/hip/walk/tuning.h"

namespace ferry::hip::walk {
namespace {

constexpr unsigned kThreads = 256;
constexpr int kBatch = 4;
constexpr unsigned kTileBytes = kThreads * kBatch * kWordBytes;
/// Smaller grains make ragged words so dear that slots are quicker.
constexpr int kLeastGrain = 4;

/// The grid's height is the fields.
struct Stenciled {
  Word constant;
  const std::uint32_t* cells;
  Address from;  ///< Of the first grain.
  Address to;
  std::int64_t from_field;
  std::int64_t to_field;
  std::uint32_t bytes;
  bool crowded;  ///< Whether most cache lines have several sectors that are written in part.
};

/// Fetches the rest of a sector that was written in part. Only Hopper can spare the whole line.
__device__ __forceinline__ void complete_sector(Address sector, [[maybe_unused]] bool crowded) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  if (!crowded) {
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], 32;" ::"l"(sector));
    return;
  }
#endif
  prefetch(sector);
}

/// The grains of one word of the destination that a stencil marks.
template <int Grain>
struct Marks {
  static constexpr int kCount = kWordBytes / Grain;
  static constexpr std::uint32_t kWord = (1U << kCount) - 1;
  static constexpr std::uint32_t kSector = kWord << kCount | kWord;

  std::uint32_t bits;

  __device__ __forceinline__ Word read_at(Address address) const {
    if (bits == kWord && address % kWordBytes == 0) return read<Word>(address);
    Granule<Grain> grains[kCount] = {};
    each<kCount>([&](int i) {
      if ((bits >> i & 1) != 0) grains[i] = read<Granule<Grain>>(address + Address(i) * Grain);
    });
    Word word{};
    each<kCount>([&](int i) { deposit<Grain>(word, i, grains[i]); });
    return word;
  }

  /// Evicting these bytes first leaves the cache to the sectors that wait for their rest.
  __device__ __forceinline__ void write_at(Address address, const Word& word) const {
    if (bits == kWord) return write_once(address, word);
    each<kCount>([&](int i) {
      if ((bits >> i & 1) != 0) write_once(address + Address(i) * Grain, extract<Grain>(word, i));
    });
  }
};

/// Words are counted from the start of the first grain's cache line.
template <int Grain, bool Copies>
__global__ __launch_bounds__(kThreads) void stencil_kernel(const Stenciled job) {
  using Mark = Marks<Grain>;
  constexpr int kSpacing = kThreads * kWordBytes;
  const Address origin = job.to + blockIdx.y * job.to_field;
  const int first = static_cast<int>(blockIdx.x * kTileBytes + threadIdx.x * kWordBytes -
                                     static_cast<unsigned>(origin % kLineBytes));
  const Address to = origin + first;
  const Address from = job.from + blockIdx.y * job.from_field + first;
  const bool leads = threadIdx.x % 2 == 0;

  std::uint32_t marks[kBatch];  // From this word's on; for a leader, those of its whole sector.
  each<kBatch>([&](int k) {
    const auto bit = static_cast<std::uint32_t>(first / Grain + k * (kSpacing / Grain) +
                                                static_cast<int>(kStencilMargin));
    const bool within = bit < job.bytes / Grain + static_cast<std::uint32_t>(kStencilMargin);
    const std::uint32_t* const cell = job.cells + (within ? bit / 32 : 0);
    marks[k] = funnel(cell[0], cell[1], within ? static_cast<int>(bit) : 0) & Mark::kSector;
  });
  Word words[kBatch];
  each<kBatch>([&](int k) {
    words[k] =
        Copies ? Mark{marks[k] & Mark::kWord}.read_at(from + Address(k) * kSpacing) : job.constant;
  });
  each<kBatch>([&](int k) {
    const Address word = to + Address(k) * kSpacing;
    Mark{marks[k] & Mark::kWord}.write_at(word, words[k]);
    if (leads && marks[k] != 0 && marks[k] != Mark::kSector) complete_sector(word, job.crowded);
  });
}

template <int Grain>
void launch(Launcher& launcher, int grain, bool copies, dim3 blocks, const Stenciled& job) {
  if constexpr (Grain > kLeastGrain) {
    if (grain < Grain) return launch<Grain / 2>(launcher, grain, copies, blocks, job);
  }
  const auto kernel = copies ? stencil_kernel<Grain, true> : stencil_kernel<Grain, false>;
  hipLaunchKernelGGL(kernel, blocks, kThreads, 0, launcher.stream(), job);
  launcher.launched();
}

/// Whether rows are contiguous in the destination, and lie alike in any source.
bool has_one_layout(const Job& job) {
  const Walk& walk = *job.to.walk;
  return job.points->boxes && job.points->boxes->rank > 0 && !job.is_indirect() &&
         walk.per_point == 0 && job.point_stride(job.to) == job.run &&
         (job.constant || (!job.periodic && *job.from.walk == walk));
}

}  // namespace

bool move_by_stencil(Launcher& launcher, const Job& job) {
  constexpr std::int64_t kMostFields = 65535;  // A grid's height.
  const Axis fields = job.axes.empty() ? Axis{} : job.axes[0];
  if (launcher.crosses_link() || !has_one_layout(job) || job.axes.size() > 1 ||
      fields.extent > kMostFields) {
    return false;
  }
  const int grain = job.grain();
  if (grain < kLeastGrain) return false;
  const std::optional<Stencil> stencil = stencil_of(launcher, job, grain);
  if (!stencil) return false;
  const dim3 blocks(static_cast<unsigned>((stencil->bytes + kLineBytes - 2) / kTileBytes + 1),
                    static_cast<unsigned>(fields.extent));
  launch<kWordBytes>(
      launcher, grain, !job.constant, blocks,
      {job.pattern, stencil->cells, job.from.base + stencil->low, job.to.base + stencil->low,
       fields.from, fields.to, static_cast<std::uint32_t>(stencil->bytes),
       stencil->bytes < stencil->rows * kTuning.crowded_row_bytes});
  return true;
}

}  // namespace ferry::hip::walk
