#include "channels/file/quote.h"

#include <algorithm>
#include <cstdlib>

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

/// The time to read all that lies between the nest's boxes, which neighbours then share.
double microseconds_for_whole_span(const Nest& nest, const Points& points) {
  auto span = static_cast<double>(nest.element);
  for (std::size_t d = 0; d < points.boxes->rank; ++d) {
    span += static_cast<double>(points.boxes->reach[d]) *
            static_cast<double>(std::abs(nest.from_walk.per_coordinate[d]));
  }
  const double part =
      static_cast<double>(points.count) / static_cast<double>(points.boxes->starts.back());
  return span * part * static_cast<double>(host::volume(nest.axes)) /
         kFileTuning.bytes_per_microsecond;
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
      reads ? kFileTuning.read_call_microseconds : kFileTuning.write_call_microseconds;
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
    if (step.reduction && host::combiners_of(*step.reduction).run == nullptr) return {};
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
  // A table's fields share their calls, so this counts them as one, as wide as all together.
  if (const auto* table = std::get_if<Transpose>(&step.shape);
      table != nullptr && table->records_in_source == (direction == Direction::read)) {
    Nest whole = table->nests[0];
    whole.element = step.bytes / host::volume(whole.axes);
    quote.busy_microseconds = microseconds(step, whole, direction);
    return quote;
  }
  for (const Nest& nest : nests_of(step)) {
    double time = microseconds(step, nest, direction);
    if (const auto* pairs = std::get_if<Pairs>(&step.shape);
        pairs != nullptr && pairs->points.boxes && direction == Direction::read) {
      time = std::min(time, microseconds_for_whole_span(nest, pairs->points));
    }
    quote.busy_microseconds += time;
  }
  return quote;
}

}  // namespace ferry::file
