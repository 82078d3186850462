// Fills nests word by word. The host lays each value out as a pattern that runs on for a word past
// its period, so that any word of the destination is 16 contiguous bytes of a pattern.

#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>
#include <vector>

#include "ferry/detail/inline_vector.h"
#include "kernels/hip/row_jobs.h"

namespace ferry::hip {
namespace {

constexpr int kItemsPerThread = 4;
/// A run of no more narrow granules than this costs less by granules than as part of a word.
constexpr std::int64_t kMostGranulesInRun = 4;
/// Fields that follow one another in the destination merge into one pattern, up to this period.
constexpr std::int64_t kLongestMergedPeriod = 4096;

/// The word that starts `at` bytes into the patterns.
template <class Offset>
__device__ __forceinline__ Word pattern_word(const std::uint32_t* patterns, Offset at) {
  std::uint32_t parts[5];
#pragma unroll
  for (int i = 0; i < 5; ++i) parts[i] = (patterns + at / 4)[i];
  return shift_down(parts, static_cast<int>(at % 4));
}

template <class Offset>
__device__ __forceinline__ void fill_words(const RowJob<Offset>& job,
                                           const RowItems<kItemsPerThread, Offset>& items,
                                           const std::uint32_t* patterns) {
#pragma unroll
  for (int i = 0; i < kItemsPerThread; ++i) {
    const RunWord<Offset> target = run_word(job, items, i);
    if (target.end == 0) continue;
    const Offset phase = job.element.divide(target.position).remainder;
    store_run_word(job, target,
                   pattern_word<Offset>(patterns, items.run[i].from + phase - target.begin));
  }
}

/// Runs are shorter than a word here, so they lie whole in their patterns.
template <int Bytes, class Offset>
__device__ __forceinline__ void fill_granules(const RowJob<Offset>& job,
                                              const RowItems<kItemsPerThread, Offset>& items,
                                              const std::uint32_t* patterns) {
#pragma unroll
  for (int i = 0; i < kItemsPerThread; ++i) {
    if (!items.present[i]) continue;
    const Offset position = items.column[i] * Bytes;
    store(job.to + (items.run[i].to + position),
          extract<Bytes>(pattern_word<Offset>(patterns, items.run[i].from + position), 0));
  }
}

template <class Offset, class Table>
__global__ void __launch_bounds__(kDenseThreads)
    fill_jobs(const RowBatch batch, FERRY_GRID_CONSTANT(Table) table) {
  const std::uint32_t* patterns = nullptr;
  if constexpr (std::is_same_v<Table, UploadedTable>) {
    patterns = &entry_at<std::uint32_t>(table, batch.extra_at, 0);
  } else {
    // Threads that read different parameters take turns, which shared memory avoids.
    __shared__ std::uint32_t shared[kMostInlineExtra / 4];
    static_assert(kMostInlineExtra / 4 <= kDenseThreads);
    if (threadIdx.x < batch.extra_bytes / 4) {
      shared[threadIdx.x] = entry_at<std::uint32_t>(table, batch.extra_at, threadIdx.x);
    }
    __syncthreads();
    patterns = shared;
  }

  for (Offset slice = blockIdx.x; slice < static_cast<Offset>(batch.slices); slice += gridDim.x) {
    const RowJob<Offset>& job = job_of(table, batch, slice);
    const RowItems<kItemsPerThread, Offset> items(
        job, &entry_at<RowLoop<Offset>>(table, job.loops_at, 0), slice);
    if (job.granule == 0) {
      fill_words(job, items, patterns);
    } else if (job.granule == 2) {
      fill_granules<2>(job, items, patterns);
    } else {
      fill_granules<1>(job, items, patterns);
    }
  }
}

struct FillKernel {
  template <class Offset, class Table>
  static auto kernel() {
    return fill_jobs<Offset, Table>;
  }
};

/// The patterns of a batch, and the axes that step through them.
class Patterns {
 public:
  explicit Patterns(std::span<const Nest> nests) {
    std::size_t axes = 0;
    for (const Nest& nest : nests) axes += nest.axes.size();
    axes_.reserve(axes);  // Shapes point into it.
    pad(kWordBytes);      // A run's first word starts before its pattern.
  }

  RowShape add(const Nest& nest, const std::byte* value, std::byte* to) {
    const std::span<const Axis> axes = nest.axes;
    RowShape shape{.to = address_bits(to),
                   .element = nest.element,
                   .run_bytes = nest.element,
                   .items_per_thread = kItemsPerThread};
    std::size_t in_period = 0;
    std::size_t in_run = 0;
    for (; in_run < axes.size() && axes[in_run].to == shape.run_bytes; ++in_run) {
      const std::int64_t longer = shape.run_bytes * axes[in_run].extent;
      if (axes[in_run].from != 0) {
        if (longer > kLongestMergedPeriod) break;
        shape.element = longer;
        in_period = in_run + 1;
      }
      shape.run_bytes = longer;
    }

    const std::size_t first_axis = axes_.size();
    std::int64_t size = shape.element + kWordBytes - 1;
    std::int64_t bits = shape.to | shape.run_bytes;
    for (const Axis& axis : axes.subspan(in_run)) {
      bits |= axis.to;
      axes_.push_back({axis.extent, axis.from != 0 ? size : 0, axis.to});
      if (axis.from != 0) size *= axis.extent;
    }
    const int granule = granule_of(bits);
    if (granule <= 2 && shape.run_bytes <= kMostGranulesInRun * granule) shape.granule = granule;
    shape.axes = {axes_.data() + first_axis, axes_.end()};
    shape.from = static_cast<std::int64_t>(bytes_.size());
    shape.from_reach = {-shape.from, size};  // So that offsets count from the first pattern.

    for_each_value(axes.subspan(in_run), false, value, [&](const std::byte* field) {
      for_each_value(axes.first(in_period), true, field, [&](const std::byte* element) {
        bytes_.append({element, static_cast<std::size_t>(nest.element)});
      });
      for (int i = 1; i < kWordBytes; ++i) bytes_.push_back(*(bytes_.end() - shape.element));
    });
    return shape;
  }

  /// All patterns, padded so that the parts round their last word can be read.
  std::span<const std::byte> finish() {
    pad(8 - bytes_.size() % 4);
    return bytes_;
  }

 private:
  /// Visits the source at each step of `axes`, or without `repeats` only where it moves.
  template <class Visit>
  static void for_each_value(std::span<const Axis> axes, bool repeats, const std::byte* value,
                             const Visit& visit) {
    if (axes.empty()) return visit(value);
    const Axis& axis = axes.back();
    const std::int64_t steps = repeats || axis.from != 0 ? axis.extent : 1;
    for (std::int64_t i = 0; i < steps; ++i) {
      for_each_value(axes.first(axes.size() - 1), repeats, value + i * axis.from, visit);
    }
  }

  void pad(std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) bytes_.push_back(std::byte{});
  }

  detail::InlineVector<std::byte, kMostInlineExtra> bytes_;
  detail::InlineVector<Axis, 2 * kMaxAxes> axes_;
};

}  // namespace

void fill_rows(const DenseLaunch& launch, std::span<const Nest> nests) {
  Patterns patterns(nests);
  detail::InlineVector<RowShape, 16> shapes;
  for (const Nest& nest : nests) {
    shapes.push_back(
        patterns.add(nest, launch.task.address(nest.from), launch.task.address(nest.to)));
  }
  launch_jobs<FillKernel>(launch, shapes, patterns.finish());
}

}  // namespace ferry::hip
