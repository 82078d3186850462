#pragma once

// The row kernels' way with short runs; see `comb.h`. A job's items are then the steps of its
// combs, and a slice is what one list of steps holds.

#include <algorithm>
#include <cstdint>
#include <span>

#include "kernels/hip/comb.h"
#include "kernels/hip/row_jobs.h"

namespace ferry::hip {

inline constexpr int kMostCombSteps = 1024;

/// About how much of the cache some runs take up.
inline std::int64_t cached_bytes(std::int64_t run_bytes, std::span<const Axis> between) {
  std::int64_t bytes = run_bytes;
  for (const Axis& axis : between) bytes = axis.extent * std::min(axis.to, bytes + kLineBytes);
  return bytes;
}

/// Turns a shape whose runs are at most a block's worth of granules into a comb.
inline void make_comb(RowShape& shape, const DenseLaunch& launch) {
  const DenseTuning& tuning = launch.tuning;
  const std::span<const Axis> between = shape.axes.subspan(shape.run_loops);
  std::int64_t teeth = shape.run_bytes / shape.granule;
  std::int64_t steps = 1;
  for (const Axis& axis : between) {
    const bool joins = steps == 1 && teeth < tuning.least_teeth &&
                       teeth * axis.extent <= kDenseThreads && &axis != &between.back();
    (joins ? teeth : steps) *= axis.extent;
    if (joins) ++shape.tooth_loops;
  }
  const std::int64_t combs = kDenseThreads / teeth;
  const std::int64_t bytes = cached_bytes(shape.run_bytes, between);
  const std::int64_t blocks =
      tuning.combs_per_multiprocessor * launch.launcher.limits().multiprocessors;
  const std::int64_t turns =
      std::min(steps / combs / blocks,
               std::max(tuning.comb_bytes / divide_up(bytes, steps) / combs,
                        std::max<std::int64_t>(tuning.least_tooth_bytes / shape.granule, 2)));
  shape.teeth = teeth;
  if (run_ends(shape) % kSectorBytes != 0 && launch.settles(shape.run_bytes, between)) {
    shape.lookahead = lookahead_of(tuning, shape.granule, shape.run_bytes,
                                   between.first(shape.tooth_loops), between[shape.tooth_loops]);
  }
  shape.slice_items = combs * std::clamp<std::int64_t>(turns, 1, kMostCombSteps / combs);
}

/// One thread's part in a slice.
template <class Offset>
class Tooth {
 public:
  using Step = RowOffsets<Offset>;

  /// Lists the slice's steps in `steps`. The whole block does this.
  __device__ __forceinline__ Tooth(const RowJob<Offset>& job, const RowLoop<Offset>* loops,
                                   Offset slice, Step* steps)
      : job_(job), steps_(steps), combs_(job.teeth.divide(kDenseThreads).quotient) {
    const RowLoop<Offset>* const tooth_loops = loops + job.run_loops;
    const Offset first = (slice - job.first_slice) * job.slice_items;
    count_ = static_cast<std::uint32_t>(lesser<Offset>(job.slice_items, job.items - first));
    for (std::uint32_t i = threadIdx.x; i < count_; i += kDenseThreads) {
      steps[i] = offsets(tooth_loops + job.tooth_loops, job.outer_loops - job.tooth_loops,
                         first + i, {job.from_origin, job.to_origin});
      job.lookahead.settle(job.to + steps[i].to);
    }

    const auto [comb, tooth] = job.teeth.divide(threadIdx.x);
    const auto [row, column] = job.run_items.divide(tooth);
    const auto [element, within] = job.element.divide(column * job.granule);
    first_ = comb < combs_ ? comb : count_;
    position_ = column * job.granule;
    Offset rows[2] = {row, row + 1};
    Step starts[2] = {};
    advance(tooth_loops, job.tooth_loops + 1, rows, starts);
    own_ = {starts[0].from + offsets(loops, job.run_loops, element, {within, 0}).from,
            starts[0].to + position_};
    gap_ = column + 1 < job.run_items.divisor() ? job.granule : starts[1].to - own_.to;
    __syncthreads();
  }

  /// Stores `value_at(offset in the source)` at each of this thread's steps, `InFlight` at a time.
  template <int InFlight, class ValueAt>
  __device__ __forceinline__ void write(const ValueAt& value_at) const {
    const ToothWriter put = writer();
    for (std::uint32_t first = first_; first < count_; first += InFlight * combs_) {
      decltype(value_at(Offset{})) values[InFlight];
      Offset places[InFlight];
#pragma unroll
      for (int i = 0; i < InFlight; ++i) {
        const Step step = steps_[lesser(first + i * combs_, count_ - 1)];
        values[i] = value_at(step.from + own_.from);
        places[i] = step.to;
      }
#pragma unroll
      for (int i = 0; i < InFlight; ++i) {
        if (first + i * combs_ < count_) put(places[i], values[i]);
      }
    }
  }

  /// Stores one value at all steps.
  template <class T>
  __device__ __forceinline__ void fill(const T& value) const {
    const auto run = [&](const auto& put) {
#pragma unroll 4
      for (std::uint32_t i = first_; i < count_; i += combs_) put(steps_[i].to, value);
    };
    if (job_.settles) return run(writer());
    run([to = job_.to + own_.to](Offset step, const T& same) { store(to + step, same); });
  }

  /// The offset in the source at the slice's first step.
  __device__ Offset first_source() const { return steps_[0].from + own_.from; }

 private:
  __device__ __forceinline__ ToothWriter writer() const {
    return {job_.to + own_.to, job_.settles, static_cast<std::uint32_t>(position_),
            static_cast<std::uint32_t>(job_.run_bytes), gap_};
  }

  __device__ __forceinline__ static Step offsets(const RowLoop<Offset>* loops, int count,
                                                 Offset number, Step start) {
    Offset index[1] = {number};
    Step at[1] = {start};
    advance(loops, count, index, at);
    return at[0];
  }

  const RowJob<Offset>& job_;
  const Step* steps_;
  std::uint32_t combs_;
  std::uint32_t count_;
  std::uint32_t first_;
  Offset position_;  ///< Within its run.
  Offset gap_;
  Step own_;
};

/// Calls `run(job, tooth)` for each of the block's slices.
template <class Offset, class Table, class Run>
__device__ __forceinline__ void for_each_comb(const RowBatch& batch, const Table& table,
                                              const Run& run) {
  __shared__ RowOffsets<Offset> steps[kMostCombSteps];
  for (Offset slice = blockIdx.x; slice < static_cast<Offset>(batch.slices); slice += gridDim.x) {
    if (slice != blockIdx.x) __syncthreads();
    const RowJob<Offset>& job = job_of(table, batch, slice);
    run(job, Tooth<Offset>(job, &entry_at<RowLoop<Offset>>(table, job.loops_at, 0), slice, steps));
  }
}

}  // namespace ferry::hip
