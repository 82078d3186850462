#include "kernels/host/effort.h"

#include <algorithm>
#include <cmath>

#include "kernels/host/shapes.h"

namespace ferry::host {
namespace {

double real(std::int64_t count) { return static_cast<double>(count); }

/// How often each byte of payload is read or written.
std::int64_t touches(const Step& step) { return std::holds_alternative<Fill>(step.shape) ? 1 : 2; }

double byte_effort(const Step& step) {
  const std::int64_t bytes = touches(step) * std::max(step.transfer_bytes, step.bytes);
  return real(touches(step)) * (bytes <= kTuning.near_bytes     ? kTuning.near_byte_ns
                                : bytes <= kTuning.cached_bytes ? kTuning.cached_byte_ns
                                                                : kTuning.byte_ns);
}

/// What a step pays for each element besides its bytes.
double element_effort(const Nest& nest, const Step& step) {
  if (step.shared) return kTuning.atomic_ns;
  if (nest.axes.empty() || nest.element == 0) return 0;
  const double reshaped = real(std::min(nest.element, kLine)) * kTuning.reshaped_byte_ns;
  if (step.reduction && !step.reduction->built_in) return kTuning.element_ns;
  if (const auto* transpose = std::get_if<Transpose>(&step.shape)) {
    return (transpose->nests.size() > 1 || step.reduction ? 2 : 1) * reshaped;
  }
  const Axis& inner = nest.axes.front();
  if (is_far(inner.from, nest.element) || is_far(inner.to, nest.element)) {
    return nest.element < kLine ? kTuning.far_element_ns : kTuning.element_ns;
  }
  const bool is_run = inner.to == nest.element && (inner.from == 0 || inner.from == inner.to);
  if (is_run) {
    const double row = std::min(6 * kTuning.element_ns,
                                real(inner.extent * nest.element) * 2 * kTuning.reshaped_byte_ns);
    return nest.axes.size() > 1 ? std::max(row, kTuning.element_ns) / real(inner.extent) : 0;
  }
  const std::int64_t gap = std::max(std::abs(inner.from), inner.to) - nest.element;
  return step.reduction ? kTuning.element_ns : reshaped / 2 + real(gap) * byte_effort(step);
}

double lookup_effort(const std::optional<Lookup>& lookup, const Nest& nest) {
  if (!lookup) return 0;
  const std::size_t patches = lookup->target->patches.size();
  const double search = patches > 1 ? kTuning.box_ns * std::log2(patches) : 0;
  if (lookup->ranges) return kTuning.element_ns + search;
  const double misses = nest.element == 0 ? 0 : real(nest.bytes() / nest.element);
  return kTuning.element_ns + search + kTuning.far_element_ns * std::min(misses, 4.0);
}

/// Of finding the boxes and their rows, judged by the first box.
double box_effort(const Points& points) {
  if (!points.boxes || points.order.empty()) return 0;
  const BoxList& list = *points.boxes;
  const double boxes =
      real(std::ssize(list.starts)) * real(points.count) / real(list.starts.back());
  const double rows = real(list.starts[1] / list.extents(0)[points.order[0]]);
  return kTuning.box_ns * std::min(boxes * rows, real(points.count));
}

}  // namespace

bool is_past_caches(const Step& step) {
  return touches(step) * step.transfer_bytes > kTuning.cached_bytes;
}

double effort(const Nest& nest, const Step& step) {
  const Points* const points = points_of(step);
  double elements = points != nullptr ? real(points->count) : 1;
  for (const Axis& axis : nest.axes) elements *= real(axis.extent);
  return kTuning.nest_ns + (points != nullptr ? box_effort(*points) : 0) +
         elements * (real(nest.element) * byte_effort(step) + element_effort(nest, step));
}

double range_effort(const Indirect& indirect) {
  double ranges = 0;
  if (indirect.gather && indirect.gather->ranges) ranges += real(indirect.gather->ranges->count);
  if (indirect.scatter && indirect.scatter->ranges) ranges += real(indirect.scatter->ranges->count);
  return ranges * kTuning.far_element_ns;
}

double effort(const Step& step) {
  double total = 0;
  for (const Nest& nest : nests_of(step)) total += effort(nest, step);
  if (const auto* indirect = std::get_if<Indirect>(&step.shape)) {
    const double lookups = lookup_effort(indirect->gather, indirect->nest) +
                           lookup_effort(indirect->scatter, indirect->nest);
    total += 2 * range_effort(*indirect) + real(indirect->points.count) * lookups;
  }
  return total;
}

}  // namespace ferry::host
