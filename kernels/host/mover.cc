#include "kernels/host/mover.h"

#include <algorithm>
#include <cstdlib>
#include <variant>

#include "kernels/host/copy.h"
#include "kernels/host/effort.h"
#include "kernels/host/slab.h"
#include "kernels/host/tiles.h"

namespace ferry::host {
namespace {

/// Elements of this size are cut between shares, and are long enough for `memcpy` to shine.
constexpr std::int64_t kLongElement = 4096;

/// Whether the loop lays one value end to end.
bool repeats_value(std::int64_t element, std::int64_t from_stride, std::int64_t to_stride) {
  return from_stride == 0 && to_stride == element && element <= Pattern::kMaxPeriod;
}

/// Whether the block repeats one value in short runs, with gaps between them.
bool is_short_fill(const Block& block) {
  const Axes& axes = block.axes;
  if (axes.size() < 2 || !repeats_value(block.element, axes[0].from, axes[0].to)) return false;
  const std::int64_t bytes = block.element * axes[0].extent;
  return bytes <= Pattern::kReach && axes[1].to > bytes &&
         std::ranges::all_of(axes, [](const Axis& axis) { return axis.from == 0; });
}

bool should_stream(const Step& step) {
  // A seam puts off a store, so it must not be used where the order of stores matters.
  if (step.reduction || step.repeats || !is_past_caches(step)) return false;
  // A streamed fill gains little from memory, and takes three times as long if caches could hold
  // it.
  return !std::holds_alternative<Fill>(step.shape) ||
         step.transfer_bytes >= 2 * kTuning.cached_bytes;
}

}  // namespace

Mover::Mover(const Step& step, LockStripes& locks, PlanCache* plans)
    : streams_(should_stream(step)),
      is_past_caches_(host::is_past_caches(step)),
      transfer_bytes_(step.transfer_bytes),
      plans_(plans) {
  if (step.reduction)
    reducer_.emplace(*step.reduction, step.shared ? &locks : nullptr, prefetches());
}

Mover::~Mover() {
  if (!streams_) return;
  seam_.close();
  fence_streams();
}

void Mover::move(const Block& block, Portion portion) {
  if (!reducer_ && is_short_fill(block)) {
    // Each run is then one move out of the pattern, which frees both loops of a plane for rows.
    pattern_.assign(block.from, block.element);
    return move({block.to, pattern_.at(0), block.element * block.axes[0].extent,
                 std::span<const Axis>(block.axes).subspan(1)},
                portion);
  }
  // Data that is past the caches is not fought over, and needs the long runs of whole bands.
  if (!streams_) {
    auto slabs = slabs_of(block, portion);
    for (Block& slab : slabs) {
      slab.simplify(!reducer_);
      if (!move_by_tiles(slab, {}, *this)) move_by_planes(slab);
    }
    if (!slabs.empty()) return;
  }
  if (move_by_tiles(block, portion, *this)) return;
  if (portion.is_all()) return move_by_planes(block);

  for_each_slab(block, portion, !reducer_ && block.element >= kLongElement, [this](Block& slab) {
    slab.simplify(!reducer_);
    move_by_planes(slab);
  });
}

void Mover::move_by_planes(const Block& block) {
  const std::span<const Axis> axes = block.axes;
  Plane plane{.element = block.element};
  if (!axes.empty()) plane.inner = axes[0];
  if (axes.size() > 1) plane.outer = axes[1];
  Odometer rest(axes.subspan(std::min<std::size_t>(axes.size(), 2)));
  do {
    plane.to = block.to + rest.to();
    plane.from = block.from + rest.from();
    move(plane);
  } while (rest.advance());
}

void Mover::move(const Plane& plane) {
  const auto [to, from, element, inner, outer] = plane;
  if (reducer_ && reducer_->takes_rows(plane)) return reducer_->apply(plane);
  if (inner.extent >= 8 || inner.extent * element >= kLine || outer.extent <= inner.extent ||
      (!reducer_ && outer.from == 0 && repeats_value(element, inner.from, inner.to))) {
    return move_as_given(plane);
  }
  // A loop of a few turns costs more than its moves do, so the two loops swap, some rows at a time.
  const std::int64_t batch = is_far(outer.from, element) || is_far(outer.to, element) ? 32 : 256;
  for (std::int64_t row = 0; row < outer.extent; row += batch) {
    const Axis rows{std::min(batch, outer.extent - row), outer.from, outer.to};
    move_as_given({to + row * outer.to, from + row * outer.from, element, rows, inner});
  }
}

void Mover::move_as_given(const Plane& plane) {
  if (reducer_) return reducer_->apply(plane);
  if (repeats_value(plane.element, plane.inner.from, plane.inner.to)) return fill(plane);
  const std::int64_t least_streamed =
      plane.inner.to == plane.element ? kLine : kTuning.stream_run_bytes;
  if (streams_ && plane.element >= least_streamed) return stream_plane(plane, seam_);
  if (plane.element >= kLongElement) {
    for (std::int64_t row = 0; row < plane.outer.extent; ++row) {
      for (std::int64_t i = 0; i < plane.inner.extent; ++i) {
        copy_run(plane.to + row * plane.outer.to + i * plane.inner.to,
                 plane.from + row * plane.outer.from + i * plane.inner.from, plane.element);
      }
    }
    return;
  }
  prefetches() ? copy_plane(plane) : copy_cached(plane);
}

void Mover::fill(const Plane& plane) {
  const std::int64_t bytes = plane.inner.extent * plane.element;
  if (plane.outer.from == 0) {
    pattern_.assign(plane.from, plane.element);
    return fill_rows(plane.to, bytes, plane.outer, pattern_, streams_);
  }
  if (plane.inner.extent < kLine) return copy_plane(plane);  // Too few to pay for a pattern each.
  for (std::int64_t row = 0; row < plane.outer.extent; ++row) {
    pattern_.assign(plane.from + row * plane.outer.from, plane.element);
    fill_rows(plane.to + row * plane.outer.to, bytes, {}, pattern_, streams_);
  }
}

void Mover::move(const Strips& strips) {
  if (strips.list.empty()) return;
  if (reducer_) return reducer_->apply(strips);

  const Strip& first = strips.list.front();
  if (strips.from_stride == strips.element && strips.to_stride == strips.element) {
    const std::int64_t bytes = first.count * strips.element;
    const bool joined = strips.list.size() > 1 && strips.list[1].to == first.to + bytes;
    if (streams_ && (joined || bytes >= 4 * kTuning.stream_run_bytes)) {
      return stream_strips(strips, seam_);
    }
    const bool has_lines = strips.longest * strips.element >= 4 * kLine;
    return streams_ && has_lines ? stream_apart(strips) : copy_strips(strips);
  }
  if (repeats_value(strips.element, strips.from_stride, strips.to_stride) &&
      std::ranges::all_of(strips.list, [&](const Strip& s) { return s.from == first.from; })) {
    pattern_.assign(first.from, strips.element);
    return fill_strips(strips, pattern_, streams_);
  }
  for_each_strip<true, true>(strips, [&](const Strip& strip) { copy_cached(strips.plane(strip)); });
}

IndexedKernel Mover::indexed_kernel(std::int64_t element, bool scatters) const {
  if (!reducer_) return indexed_copier(element);
  return scatters && element != 0 ? reducer_->scatter_kernel() : nullptr;
}

void Mover::move(const Singles& singles) {
  reducer_ ? reducer_->apply(singles) : copy_singles(singles);
}

}  // namespace ferry::host
