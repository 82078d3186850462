#pragma once

// Nests as the row kernels see them. A job numbers the items of one nest in the destination's
// order: first along a run of contiguous destination bytes, then through its loops. Each block
// takes a slice of one job's items, so a batch is split by size rather than by nest.

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "ferry/device/divider.h"
#include "kernels/hip/comb.h"
#include "kernels/hip/dense.h"
#include "kernels/hip/kernel_table.h"
#include "kernels/hip/small_divider.h"
#include "kernels/hip/words.h"

namespace ferry::hip {

/// Offsets are unsigned, so a negative stride wraps round.
template <class Offset>
struct RowLoop {
  device::Divider<Offset> extent;
  Offset from;
  Offset to;
};

/// Which sectors of its runs a job writes. An edge is a sector that a run covers only in part.
enum class Sectors : std::uint8_t { all, edges, whole };
/// A run has up to two edges.
inline constexpr int kEdgeWords = 2 * kSectorBytes / kWordBytes;

template <class Offset>
struct RowJob {
  const std::byte* from;  ///< The start of the word that holds the lowest source byte.
  std::byte* to;          ///< The start of the line that holds the lowest destination byte.
  Offset from_origin;
  Offset to_origin;
  Offset readable_begin;
  Offset readable_end;

  Offset first_slice;
  Offset items;
  device::Divider<Offset> run_items;
  Offset run_bytes;
  device::Divider<Offset> element;

  std::uint32_t loops_at;  ///< Where the loops start in the table.
  std::uint8_t run_loops;  ///< The first loops step through the elements of a run.
  std::uint8_t outer_loops;
  std::uint8_t granule;     ///< The size of an item, or 0 for an aligned destination word.
  std::uint8_t start_mask;  ///< A run's first word is at its address less these bits.
  bool settles;             ///< Whether the ends of runs call for `settle_edge`.
  Sectors sectors;

  // Only for combs.
  bool one_source;           ///< Whether all runs have the same source.
  std::uint8_t tooth_loops;  ///< The first outer loops are within a comb.
  SmallDivider teeth;        ///< Of a comb.
  Lookahead lookahead;
  std::uint16_t slice_items;
};

struct RowBatch {
  std::int64_t slices = 0;
  std::uint32_t jobs = 0;
  std::uint32_t extra_at = 0;  ///< Where the kernel's own bytes start in the table.
  std::uint32_t extra_bytes = 0;
};

/// The table of the usual batch, which has one job. Its place is then known at compile time.
using OneJobTable = InlineTable<384>;
/// As long as a table can be beside a few other parameters, of the 4 KiB that a kernel may have.
using LongInlineTable = InlineTable<3584>;

template <class Offset>
struct alignas(2 * sizeof(Offset)) RowOffsets {
  Offset from;
  Offset to;
};

template <class Offset, class Table>
__device__ __forceinline__ const RowJob<Offset>& job_of(const Table& table, const RowBatch& batch,
                                                        Offset slice) {
  std::uint32_t low = 0;
  if constexpr (!std::is_same_v<Table, OneJobTable>) {
    for (std::uint32_t count = batch.jobs; count > 1; count -= count / 2) {
      const std::uint32_t middle = low + count / 2;
      if (entry_at<RowJob<Offset>>(table, 0, middle).first_slice <= slice) low = middle;
    }
  }
  return entry_at<RowJob<Offset>>(table, 0, low);
}

/// Adds to each of `at` the offsets of step number `index` of some loops.
template <int Count, class Offset>
__device__ __forceinline__ void advance(const RowLoop<Offset>* loops, int count,
                                        Offset (&index)[Count], RowOffsets<Offset> (&at)[Count]) {
  if (count == 0) return;
#pragma unroll 1
  for (int k = 0; k < count - 1; ++k) {
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      const auto [rest, coordinate] = loops[k].extent.divide(index[i]);
      at[i].from += coordinate * loops[k].from;
      at[i].to += coordinate * loops[k].to;
      index[i] = rest;
    }
  }
#pragma unroll
  for (int i = 0; i < Count; ++i) {
    at[i].from += index[i] * loops[count - 1].from;
    at[i].to += index[i] * loops[count - 1].to;
  }
}

/// The items that one thread takes from a slice, `kDenseThreads` apart.
template <int Count, class Offset>
struct RowItems {
  bool present[Count];
  Offset column[Count];           ///< The item's number within its run.
  RowOffsets<Offset> run[Count];  ///< Where its run starts.

  __device__ __forceinline__ RowItems(const RowJob<Offset>& job, const RowLoop<Offset>* loops,
                                      Offset slice) {
    Offset row[Count];
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      const Offset item = ((slice - job.first_slice) * Count + i) * kDenseThreads + threadIdx.x;
      const auto [quotient, remainder] = job.run_items.divide(item);
      present[i] = item < job.items;
      row[i] = quotient;
      column[i] = remainder;
      run[i] = {job.from_origin, job.to_origin};
    }
    advance(loops + job.run_loops, job.outer_loops, row, run);
  }
};

/// The part of an aligned destination word that lies in a run. It is empty unless `begin < end`.
template <class Offset>
struct RunWord {
  Offset to;
  Offset position;  ///< Of byte `begin` within the run.
  int begin;
  int end;
};

template <int Count, class Offset>
__device__ __forceinline__ RunWord<Offset> run_word(const RowJob<Offset>& job,
                                                    const RowItems<Count, Offset>& items, int i) {
  const Offset lead = items.run[i].to & job.start_mask;
  const Offset start = items.column[i] * kWordBytes;
  const Offset first = greater(start, lead);
  const Offset last = lesser<Offset>(start + kWordBytes, lead + job.run_bytes);
  return {items.run[i].to - lead + start, first - lead, static_cast<int>(first - start),
          items.present[i] && first < last ? static_cast<int>(last - start) : 0};
}

template <class Offset>
__device__ __forceinline__ void store_run_word(const RowJob<Offset>& job,
                                               const RunWord<Offset>& target, const Word& word) {
  std::byte* const address = job.to + target.to;
  store_part(address, word, target.begin, target.end);
  if (!job.settles) return;
  if (target.position == 0) settle_edge(address, address + target.begin);
  if (target.position + (target.end - target.begin) == job.run_bytes) {
    settle_edge(address, address + target.end);
  }
}

/// A nest with its addresses, and how a kernel means to go through it.
struct RowShape {
  std::int64_t from = 0;  ///< An address, or a place in the table's extra bytes.
  Reach from_reach{};
  std::int64_t to = 0;
  std::int64_t element = 0;
  std::int64_t run_bytes = 0;
  std::span<const Axis> axes{};
  std::size_t run_loops = 0;
  int granule = 0;
  std::int64_t slice_items = 0;
  std::int64_t teeth = 0;  ///< 0 unless it is a comb.
  std::size_t tooth_loops = 0;
  Sectors sectors = Sectors::all;
  Lookahead lookahead{};
};

/// The OR of the addresses where a shape's runs start and end.
inline std::int64_t run_ends(const RowShape& shape) {
  std::int64_t bits = shape.to | shape.run_bytes;
  for (const Axis& axis : shape.axes.subspan(shape.run_loops)) bits |= axis.to;
  return bits;
}

/// Fills in all of a job but its place in the batch.
template <class Offset>
RowJob<Offset> make_job(const RowShape& shape, const DenseLaunch& launch) {
  const std::int64_t from = (shape.from + shape.from_reach.begin) & -std::int64_t{kWordBytes};
  const std::int64_t to = shape.to & -std::int64_t{kLineBytes};

  std::int64_t runs = 1;
  std::int64_t run_starts = 0;
  std::int64_t run_sources = 0;
  for (const Axis& axis : shape.axes.subspan(shape.run_loops)) {
    runs *= axis.extent;
    run_starts |= axis.to;
    run_sources |= axis.from;
  }
  const bool edges = shape.sectors == Sectors::edges;
  const bool lined =
      shape.sectors == Sectors::whole || shape.run_bytes >= launch.tuning.least_lined_run;
  const std::int64_t unit = edges ? kSectorBytes : lined ? kLineBytes : kWordBytes;
  const std::int64_t lead_step = alignment_of(run_starts, unit);
  const std::int64_t most_lead = unit - lead_step + (shape.to & (lead_step - 1));
  const std::int64_t run_items =
      edges                ? kEdgeWords
      : shape.granule != 0 ? shape.run_bytes / shape.granule
                           : ((shape.run_bytes + most_lead + unit - 1) & -unit) / kWordBytes;
  const std::int64_t teeth = std::max<std::int64_t>(shape.teeth, 1);
  return {.from = reinterpret_cast<const std::byte*>(from),
          .to = reinterpret_cast<std::byte*>(to),
          .from_origin = static_cast<Offset>(shape.from - from),
          .to_origin = static_cast<Offset>(shape.to - to),
          .readable_begin = static_cast<Offset>(shape.from + shape.from_reach.begin - from),
          .readable_end = static_cast<Offset>(shape.from + shape.from_reach.end - from),
          .first_slice = 0,
          .items = static_cast<Offset>(runs * run_items / teeth),
          .run_items = device::Divider<Offset>(static_cast<Offset>(run_items)),
          .run_bytes = static_cast<Offset>(shape.run_bytes),
          .element = device::Divider<Offset>(static_cast<Offset>(shape.element)),
          .loops_at = 0,
          .run_loops = static_cast<std::uint8_t>(shape.run_loops),
          .outer_loops = static_cast<std::uint8_t>(shape.axes.size() - shape.run_loops),
          .granule = static_cast<std::uint8_t>(shape.granule),
          .start_mask = static_cast<std::uint8_t>(unit - 1),
          .settles = shape.sectors != Sectors::whole && shape.lookahead.span == 0 &&
                     launch.settles(shape.run_bytes, shape.axes.subspan(shape.run_loops)),
          .sectors = shape.sectors,
          .one_source = run_sources == 0,
          .tooth_loops = static_cast<std::uint8_t>(shape.tooth_loops),
          .teeth = SmallDivider(teeth),
          .lookahead = shape.lookahead,
          .slice_items = static_cast<std::uint16_t>(shape.slice_items)};
}

/// Writes the jobs and then their loops, and returns the number of slices.
template <class Offset>
std::int64_t write_jobs(std::byte* table, std::span<const RowShape> shapes,
                        const DenseLaunch& launch) {
  std::byte* next_job = table;
  std::byte* next_loop = table + shapes.size() * sizeof(RowJob<Offset>);
  std::int64_t slices = 0;
  for (const RowShape& shape : shapes) {
    RowJob<Offset> job = make_job<Offset>(shape, launch);
    job.first_slice = static_cast<Offset>(slices);
    job.loops_at = static_cast<std::uint32_t>(next_loop - table);
    append_entry(next_job, job);
    slices += divide_up(job.items, shape.slice_items);
    for (const Axis& axis : shape.axes) {
      append_entry(next_loop,
                   RowLoop<Offset>{device::Divider<Offset>(static_cast<Offset>(axis.extent)),
                                   static_cast<Offset>(axis.from), static_cast<Offset>(axis.to)});
    }
  }
  return slices;
}

/// Whether every offset, item and slice is at most `most`.
inline bool stays_within(std::span<const RowShape> shapes, std::int64_t most) {
  std::int64_t slices = 0;
  for (const RowShape& shape : shapes) {
    std::int64_t to_span = shape.run_bytes;
    for (const Axis& axis : shape.axes.subspan(shape.run_loops)) {
      to_span += (axis.extent - 1) * axis.to;
    }
    slices += to_span / (kDenseThreads / 2) + 1;  // A comb may leave threads idle.
    if (std::max({to_span, shape.from_reach.size(), slices}) > most) return false;
  }
  return true;
}

/// The most extra bytes that travel in parameters.
inline constexpr std::size_t kMostInlineExtra = 1024;

template <class Offset, class Kernel>
void launch_jobs_as(const DenseLaunch& launch, std::span<const RowShape> shapes,
                    std::span<const std::byte> extra) {
  std::size_t size = shapes.size() * sizeof(RowJob<Offset>);
  for (const RowShape& shape : shapes) size += shape.axes.size() * sizeof(RowLoop<Offset>);
  RowBatch batch{.jobs = static_cast<std::uint32_t>(shapes.size()),
                 .extra_at = static_cast<std::uint32_t>(size),
                 .extra_bytes = static_cast<std::uint32_t>(extra.size())};
  size += extra.size();

  const std::int64_t most_blocks =
      launch.launcher.crosses_link() ? launch.tuning.link_blocks : launch.tuning.most_blocks;
  const auto write = [&](std::byte* table) {
    batch.slices = write_jobs<Offset>(table, shapes, launch);
    std::copy(extra.begin(), extra.end(), table + batch.extra_at);
  };
  const auto run = [&](const auto& table) {
    start(launch, Kernel::template kernel<Offset, std::decay_t<decltype(table)>>(),
          dim3(narrow(std::min(batch.slices, most_blocks))), 0, batch, table);
  };
  if constexpr (sizeof(Offset) == 4) {
    if (shapes.size() == 1 && size <= OneJobTable::kBytes) {
      return run(inline_table<OneJobTable>(write));
    }
  }
  if (size <= LongInlineTable::kBytes && extra.size() <= kMostInlineExtra) {
    return run(inline_table<LongInlineTable>(write));
  }
  run(uploaded_table(launch.launcher, size, write));
}

/// Launches `Kernel::kernel<Offset, Table>()`, a kernel that takes a `RowBatch` and a table.
template <class Kernel>
void launch_jobs(const DenseLaunch& launch, std::span<const RowShape> shapes,
                 std::span<const std::byte> extra = {}) {
  if (stays_within(shapes, launch.tuning.most_32_bit_offset)) {
    launch_jobs_as<std::uint32_t, Kernel>(launch, shapes, extra);
  } else {
    launch_jobs_as<std::uint64_t, Kernel>(launch, shapes, extra);
  }
}

}  // namespace ferry::hip
