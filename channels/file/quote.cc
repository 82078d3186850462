#include "channels/file/quote.h"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "channels/file/tuning.h"
#include "ferry/channel/step_parts.h"
#include "kernels/host/block.h"
#include "kernels/host/combine.h"
#include "kernels/host/points.h"

namespace ferry::file {
namespace {

/// The nest's loops, with those of one box that stands for all the points.
host::Axes loops_of(const Step& step, const Nest& nest, double& repeats) {
  host::Axes loops = std::span<const Axis>(nest.axes);
  const Points* points = points_of(step);
  repeats = points != nullptr ? static_cast<double>(points->count) : 1;
  if (points == nullptr || !points->boxes || std::holds_alternative<Indirect>(step.shape))
    return loops;
  const BoxList& list = *points->boxes;
  const std::size_t middle = list.box_of(points->first + points->count / 2);
  const std::int64_t count = list.starts[middle + 1] - list.starts[middle];
  host::append_loops({list.lo(middle), list.extents(middle), 0, count}, *points, nest.from_walk,
                     nest.to_walk, loops);
  repeats /= static_cast<double>(count);
  return loops;
}

/// Roughly the stretch of one file that a nest covers over all its points, if that can be told.
std::optional<Range> stretch_of(const Step& step, const Nest& nest, Direction direction) {
  const bool reads = direction == Direction::read;
  Range stretch{(reads ? nest.from : nest.to).offset};
  stretch.end = stretch.begin + nest.element;
  const auto extend = [&](std::int64_t stride, std::int64_t extent) {
    (stride < 0 ? stretch.begin : stretch.end) += stride * (extent - 1);
  };
  for (const Axis& axis : nest.axes) extend(reads ? axis.from : axis.to, axis.extent);
  const Points* points = points_of(step);
  if (points == nullptr) return stretch;
  const Walk& walk = reads ? nest.from_walk : nest.to_walk;
  extend(walk.per_point, points->count);
  for (std::size_t d = 0; d < walk.per_coordinate.size(); ++d)
    extend(walk.per_coordinate[d], points->boxes->reach[d]);
  const auto* indirect = std::get_if<Indirect>(&step.shape);
  if (indirect == nullptr || !(reads ? indirect->gather : indirect->scatter)) return stretch;
  const std::vector<Patch>& patches =
      (reads ? indirect->gather : indirect->scatter)->target->patches;
  if (patches.size() != 1) return {};
  for (std::size_t d = 0; d < patches[0].strides.size(); ++d)
    extend(patches[0].strides[d], patches[0].bounds.extents[d]);
  return stretch;
}

/// Roughly how many bytes of a stretch lie among the step's own part of its list of boxes.
double span_of(const Step& step, Range stretch) {
  const auto span = static_cast<double>(stretch.end - stretch.begin);
  const Points* points = points_of(step);
  if (points == nullptr || !points->boxes || std::holds_alternative<Indirect>(step.shape))
    return span;
  return span * static_cast<double>(points->count) /
         static_cast<double>(points->boxes->starts.back());
}

double microseconds_a_write(const Step& step, const Nest& nest, double runs) {
  const std::optional<Range> stretch = stretch_of(step, nest, Direction::write);
  return stretch && kFileTuning.is_crowded(runs, span_of(step, *stretch))
             ? kFileTuning.mapped_run_microseconds
             : kFileTuning.write_call_microseconds;
}

/// The time to pass all of the step's stretch through windows, which its nests and points then
/// share. A write can do that only if it leaves no gaps.
double microseconds_by_windows(const Step& step, Direction direction) {
  constexpr double kNever = std::numeric_limits<double>::infinity();
  const auto slot = [&](const Nest& nest) {
    return (direction == Direction::read ? nest.from : nest.to).slot;
  };
  const std::span<const Nest> nests = nests_of(step);
  Range all{INT64_MAX, INT64_MIN};
  for (const Nest& nest : nests) {
    const std::optional<Range> stretch = stretch_of(step, nest, direction);
    if (!stretch || slot(nest) != slot(nests[0])) return kNever;
    all = {std::min(all.begin, stretch->begin), std::max(all.end, stretch->end)};
  }
  const double span = span_of(step, all);
  const Points* points = points_of(step);
  const bool indirect = std::holds_alternative<Indirect>(step.shape);
  const auto bytes = static_cast<double>(step.bytes);
  if (direction == Direction::write && bytes < span) return kNever;
  return span / kFileTuning.bytes_per_microsecond +
         bytes / kFileTuning.window_bytes_per_microsecond +
         (indirect ? static_cast<double>(points->count) * kFileTuning.sorted_point_microseconds
                   : 0);
}

double microseconds(const Step& step, const Nest& nest, Direction direction) {
  const bool reads = direction == Direction::read;
  const auto in_file = [&](const Axis& axis) { return std::abs(reads ? axis.from : axis.to); };
  const auto in_host = [&](const Axis& axis) { return std::abs(reads ? axis.to : axis.from); };
  double calls = 0;
  host::Axes loops = loops_of(step, nest, calls);
  const double elements = calls * static_cast<double>(host::volume(loops));
  std::ranges::sort(loops, {}, in_file);

  std::int64_t run = nest.element;
  for (const Axis& axis : loops) {
    if (in_file(axis) <= run + (reads ? kFileTuning.call_bytes : 0)) {
      run += (axis.extent - 1) * in_file(axis);
    } else {
      calls *= static_cast<double>(axis.extent);
    }
  }
  const double call =
      reads ? kFileTuning.read_call_microseconds : microseconds_a_write(step, nest, calls);
  const bool strays = !loops.empty() && host::is_far(in_host(loops[0]), nest.element);
  const bool windowed = nest.element < std::min(run, kFileTuning.call_bytes);
  const double copied = windowed ? elements * static_cast<double>(nest.element) : 0;
  return copied / kFileTuning.window_bytes_per_microsecond +
         calls * (call + static_cast<double>(run) / kFileTuning.bytes_per_microsecond) +
         (strays ? elements * kFileTuning.stray_element_microseconds : 0);
}

}  // namespace

std::optional<Direction> direction_of(const Step& step, std::span<const MemoryInfo> memories) {
  const MemoryKind from = memories[step.from.id].kind;
  const MemoryKind to = memories[step.to.id].kind;
  const auto* indirect = std::get_if<Indirect>(&step.shape);
  if (to == MemoryKind::file && (on_host(from) || std::holds_alternative<Fill>(step.shape))) {
    if (indirect != nullptr && indirect->reads_zeros) return {};
    if (step.reduction && !host::can_apply(*step.reduction)) return {};
    return Direction::write;
  }
  // Reads go in the file's order and on one thread, which suits neither scatters nor reductions.
  if (from != MemoryKind::file || !on_host(to) || step.reduction) return {};
  if (indirect != nullptr && indirect->scatter) return {};
  return Direction::read;
}

Quote quote_step(const Step& step, Direction direction) {
  Quote quote{.latency_microseconds = kFileTuning.latency_microseconds,
              .method = direction == Direction::read ? "reads"
                        : step.reduction             ? "reads and writes"
                                                     : "writes"};
  for (const Nest& nest : nests_of(step))
    quote.busy_microseconds += microseconds(step, nest, direction);
  const Points* points = points_of(step);
  if (nests_of(step).size() > 1 || (points != nullptr && points->count > 1)) {
    quote.busy_microseconds =
        std::min(quote.busy_microseconds, microseconds_by_windows(step, direction));
  }
  return quote;
}

}  // namespace ferry::file
