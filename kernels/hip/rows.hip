// Copies nests in the order of their destinations, straight from global memory to global memory.

#include <algorithm>
#include <cstdint>
#include <span>

#include "ferry/detail/inline_vector.h"
#include "kernels/hip/row_combs.h"
#include "kernels/hip/row_jobs.h"

namespace ferry::hip {
namespace {

// Loads that a thread has in flight before its first store.
constexpr int kGranulesPerThread = 4;
constexpr int kWordsPerThread = 2;

template <int Bytes, class Offset>
__device__ __forceinline__ void copy_granules(const RowJob<Offset>& job,
                                              const RowItems<kGranulesPerThread, Offset>& items) {
  Granule<Bytes> values[kGranulesPerThread] = {};
#pragma unroll
  for (int i = 0; i < kGranulesPerThread; ++i) {
    const Offset from = items.run[i].from + items.column[i] * Bytes;
    if (items.present[i]) values[i] = load<Granule<Bytes>>(job.from + from);
  }
#pragma unroll
  for (int i = 0; i < kGranulesPerThread; ++i) {
    const Offset to = items.run[i].to + items.column[i] * Bytes;
    if (items.present[i]) store(job.to + to, values[i]);
  }
}

/// The aligned source words behind some bytes of a destination word.
struct SourceWords {
  Word low{};
  Word high{};
  int shift = 0;

  __device__ Word shifted() const { return shift_down(low, high, shift); }
};

/// Loads what goes from `begin` up to `end` of a word, given the source of byte `begin`.
template <class Offset>
__device__ __forceinline__ SourceWords load_source(const RowJob<Offset>& job, Offset from,
                                                   int begin, int end) {
  const Readable readable{job.from + job.readable_begin, job.from + job.readable_end};
  SourceWords words;
  words.shift = static_cast<int>((from - begin) % kWordBytes);
  const Offset low = from - begin - words.shift;
  const Offset high = low + kWordBytes;
  if (words.shift + begin < kWordBytes) words.low = load_within(job.from + low, readable);
  if (words.shift + end > kWordBytes) words.high = load_within(job.from + high, readable);
  return words;
}

/// Each item is an aligned destination word, put together from the elements that it crosses.
template <class Offset>
__device__ __forceinline__ void copy_words(const RowJob<Offset>& job, const RowLoop<Offset>* loops,
                                           const RowItems<kWordsPerThread, Offset>& items) {
  constexpr int kCount = kWordsPerThread;
  const Offset element_bytes = job.element.divisor();
  RunWord<Offset> target[kCount];
  Offset element[kCount];
  Offset index[kCount];
  RowOffsets<Offset> at[kCount];
  int filled[kCount];
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    target[i] = run_word(job, items, i);
    const auto [number, within] = job.element.divide(target[i].position);
    element[i] = index[i] = number;
    at[i] = {items.run[i].from + within, 0};
    filled[i] =
        static_cast<int>(lesser<Offset>(target[i].begin + (element_bytes - within), target[i].end));
  }
  advance(loops, job.run_loops, index, at);

  SourceWords source[kCount];
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    if (target[i].end != 0) source[i] = load_source(job, at[i].from, target[i].begin, filled[i]);
  }
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    if (target[i].end == 0) continue;
    Word word = source[i].shifted();
    // A neighbouring thread has asked for most of these bytes already, so they come from a cache.
    while (filled[i] < target[i].end) {
      Offset next[1] = {++element[i]};
      RowOffsets<Offset> start[1] = {items.run[i]};
      advance(loops, job.run_loops, next, start);
      const auto end = static_cast<int>(lesser<Offset>(filled[i] + element_bytes, target[i].end));
      word = splice(word, load_source(job, start[0].from, filled[i], end).shifted(), filled[i]);
      filled[i] = end;
    }
    store_run_word(job, target[i], word);
  }
}

template <class Offset, class Table>
__global__ void __launch_bounds__(kDenseThreads)
    copy_jobs(const RowBatch batch, FERRY_GRID_CONSTANT(Table) table) {
  for (Offset slice = blockIdx.x; slice < static_cast<Offset>(batch.slices); slice += gridDim.x) {
    const RowJob<Offset>& job = job_of(table, batch, slice);
    const RowLoop<Offset>* loops = &entry_at<RowLoop<Offset>>(table, job.loops_at, 0);
    if (job.granule == 0) {
      copy_words(job, loops, {job, loops, slice});
    } else {
      const RowItems<kGranulesPerThread, Offset> items(job, loops, slice);
      with_granule(job.granule,
                   [&](auto bytes) { copy_granules<decltype(bytes)::value>(job, items); });
    }
  }
}

struct CopyKernel {
  template <class Offset, class Table>
  static auto kernel() {
    return copy_jobs<Offset, Table>;
  }
};

template <class Offset, class Table>
__global__ void __launch_bounds__(kDenseThreads)
    copy_combs(const RowBatch batch, FERRY_GRID_CONSTANT(Table) table) {
  for_each_comb<Offset>(batch, table, [](const RowJob<Offset>& job, const Tooth<Offset>& tooth) {
    with_granule(job.granule, [&](auto bytes) {
      constexpr int kBytes = decltype(bytes)::value;
      tooth.template write<(kBytes < 8 ? 2 : 1) * kGranulesPerThread>(
          [&](Offset from) { return load<Granule<kBytes>>(job.from + from); });
    });
  });
}

struct CombKernel {
  template <class Offset, class Table>
  static auto kernel() {
    return copy_combs<Offset, Table>;
  }
};

RowShape shape_of(const DenseLaunch& launch, const Nest& nest, bool as_comb) {
  const std::span<const Axis> axes = nest.axes;
  const std::int64_t from = address_bits(launch.task.address(nest.from));
  const std::int64_t to = address_bits(launch.task.address(nest.to));
  const Run run = destination_run(nest.element, axes);
  const int granule = launch.common_granule(nest);
  std::int64_t run_ends = to | run.bytes;
  for (const Axis& axis : axes.subspan(run.axes)) run_ends |= axis.to;

  // Over the link every narrow or split write is a packet of its own.
  const bool by_words =
      nest.element >= kWordBytes &&
      (granule < launch.tuning.least_plain_granule || launch.launcher.crosses_link() ||
       (run_ends % kSectorBytes != 0 && launch.settles(run.bytes, axes.subspan(run.axes))));
  RowShape shape{.from = from,
                 .from_reach = reach_of(nest, &Axis::from),
                 .to = to,
                 .element = nest.element,
                 .run_bytes = run.bytes,
                 .axes = axes,
                 .run_loops = run.axes,
                 .granule = granule};
  if (as_comb) {
    make_comb(shape, launch);
  } else if (by_words) {
    shape.granule = 0;
    shape.slice_items = std::int64_t{kWordsPerThread} * kDenseThreads;
  } else {
    shape.run_bytes = nest.element;
    shape.run_loops = 0;
    shape.slice_items = std::int64_t{kGranulesPerThread} * kDenseThreads;
  }
  return shape;
}

}  // namespace

void copy_rows(const DenseLaunch& launch, std::span<const Nest> nests) {
  detail::InlineVector<RowShape, 16> shapes;
  const bool as_combs =
      std::all_of(nests.begin(), nests.end(), [&](const Nest& nest) { return launch.combs(nest); });
  for (const Nest& nest : nests) shapes.push_back(shape_of(launch, nest, as_combs));
  (as_combs ? launch_jobs<CombKernel> : launch_jobs<CopyKernel>)(launch, shapes, {});
}

}  // namespace ferry::hip
