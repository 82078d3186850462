// Fills nests word by word. The host lays each value out as a pattern that runs on for a word past
// its period, so that any word of the destination is 16 contiguous bytes of a pattern.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>
#include <vector>

#include "ferry/detail/inline_vector.h"
#include "kernels/hip/row_combs.h"
#include "kernels/hip/row_jobs.h"

namespace ferry::hip {
namespace {

constexpr int kItemsPerThread = 4;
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

/// Drops the words that are another job's, and takes those of a run's last edge to their place.
template <class Offset>
__device__ __forceinline__ void keep_own_sectors(const RowJob<Offset>& job,
                                                 RowItems<kItemsPerThread, Offset>& items) {
#pragma unroll
  for (int i = 0; i < kItemsPerThread; ++i) {
    const Offset lead = items.run[i].to & job.start_mask;
    const Offset end = lead + job.run_bytes;
    if (job.sectors == Sectors::edges && items.column[i] >= kEdgeWords / 2) {
      items.column[i] += (end / kSectorBytes - 1) * (kSectorBytes / kWordBytes);
    }
    const Offset sector = items.column[i] * kWordBytes / kSectorBytes * kSectorBytes;
    const bool is_edge = sector < lead || sector + kSectorBytes > end;
    items.present[i] &= is_edge == (job.sectors == Sectors::edges);
  }
}

/// The batch's patterns. The whole block calls this.
template <class Table>
__device__ __forceinline__ const std::uint32_t* patterns_of(const RowBatch& batch,
                                                            const Table& table) {
  if constexpr (std::is_same_v<Table, UploadedTable>) {
    return &entry_at<std::uint32_t>(table, batch.extra_at, 0);
  } else {
    // Threads that read different parameters take turns, which shared memory avoids.
    __shared__ std::uint32_t shared[kMostInlineExtra / 4];
    static_assert(kMostInlineExtra / 4 <= kDenseThreads);
    if (threadIdx.x < batch.extra_bytes / 4) {
      shared[threadIdx.x] = entry_at<std::uint32_t>(table, batch.extra_at, threadIdx.x);
    }
    __syncthreads();
    return shared;
  }
}

template <class Offset, class Table>
__global__ void __launch_bounds__(kDenseThreads)
    fill_words(const RowBatch batch, FERRY_GRID_CONSTANT(Table) table) {
  const std::uint32_t* const patterns = patterns_of(batch, table);
  for (Offset slice = blockIdx.x; slice < static_cast<Offset>(batch.slices); slice += gridDim.x) {
    const RowJob<Offset>& job = job_of(table, batch, slice);
    RowItems<kItemsPerThread, Offset> items(job, &entry_at<RowLoop<Offset>>(table, job.loops_at, 0),
                                            slice);
    if (job.sectors != Sectors::all) keep_own_sectors(job, items);
#pragma unroll
    for (int i = 0; i < kItemsPerThread; ++i) {
      const RunWord<Offset> target = run_word(job, items, i);
      if (target.end == 0) continue;
      const Offset phase = job.element.divide(target.position).remainder;
      store_run_word(job, target,
                     pattern_word<Offset>(patterns, items.run[i].from + phase - target.begin));
    }
  }
}

template <class Offset, class Table>
__global__ void __launch_bounds__(kDenseThreads)
    fill_combs(const RowBatch batch, FERRY_GRID_CONSTANT(Table) table) {
  const std::uint32_t* const patterns = patterns_of(batch, table);
  for_each_comb<Offset>(batch, table, [&](const RowJob<Offset>& job, const Tooth<Offset>& tooth) {
    with_granule(job.granule, [&](auto bytes) {
      const auto value_at = [&](Offset from) {
        return extract<decltype(bytes)::value>(pattern_word(patterns, from), 0);
      };
      if (job.one_source) return tooth.fill(value_at(tooth.first_source()));
      tooth.template write<1>(value_at);
    });
  });
}

struct WordKernel {
  template <class Offset, class Table>
  static auto kernel() {
    return fill_words<Offset, Table>;
  }
};

struct CombKernel {
  template <class Offset, class Table>
  static auto kernel() {
    return fill_combs<Offset, Table>;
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
                   .slice_items = std::int64_t{kItemsPerThread} * kDenseThreads};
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
    for (const Axis& axis : axes.subspan(in_run)) {
      axes_.push_back({axis.extent, axis.from != 0 ? size : 0, axis.to});
      if (axis.from != 0) size *= axis.extent;
    }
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

/// Each edge must be read, and memory loses time whenever it turns from writing to reading. So
/// where edges are few, they all go first.
bool takes_edges_first(const DenseLaunch& launch, const RowShape& shape) {
  std::int64_t bytes = shape.run_bytes;
  for (const Axis& axis : shape.axes) bytes *= axis.extent;
  return run_ends(shape) % kSectorBytes != 0 && launch.settles(shape.run_bytes, shape.axes) &&
         shape.run_bytes >= launch.tuning.least_run_with_edges_first &&
         bytes >= static_cast<std::int64_t>(launch.launcher.limits().l2_bytes);
}

}  // namespace

void fill_rows(const DenseLaunch& launch, std::span<const Nest> nests) {
  Patterns patterns(nests);
  detail::InlineVector<RowShape, 16> shapes;
  for (const Nest& nest : nests) {
    shapes.push_back(
        patterns.add(nest, launch.task.address(nest.from), launch.task.address(nest.to)));
  }
  const auto suits_comb = [&](const RowShape& shape) {
    return launch.combs(shape.run_bytes, granule_of(run_ends(shape)), shape.axes);
  };
  if (std::all_of(shapes.begin(), shapes.end(), suits_comb)) {
    for (RowShape& shape : shapes) {
      shape.granule = granule_of(run_ends(shape));
      make_comb(shape, launch);
    }
    return launch_jobs<CombKernel>(launch, shapes, patterns.finish());
  }
  for (std::size_t i = 0; i < nests.size(); ++i) {
    if (!takes_edges_first(launch, shapes[i])) continue;
    RowShape rest = shapes[i];
    rest.sectors = Sectors::whole;
    shapes.push_back(rest);
    shapes[i].sectors = Sectors::edges;
  }
  launch_jobs<WordKernel>(launch, shapes, patterns.finish());
}

}  // namespace ferry::hip
