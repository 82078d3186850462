#include "kernels/host/slab.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "kernels/host/tiling.h"

namespace ferry::host {
namespace {

std::int64_t nearest_stride(const Axis& axis) {
  return axis.from == 0 ? axis.to : std::min(std::abs(axis.from), axis.to);
}

/// What it costs to cut this axis: on each side, cores meet once for every point of the outer ones.
double cost_of_cut(const Block& block, const Axis& cut) {
  double in_source = 1;
  double in_destination = 1;
  for (const Axis& axis : block.axes) {
    if (std::abs(axis.from) > std::abs(cut.from)) in_source *= double(axis.extent);
    if (axis.to > cut.to) in_destination *= double(axis.extent);
  }
  const bool by_cells = block.element <= kLine / 4;
  return in_destination + in_source * (by_cells ? kTuning.cell_read_meeting : kTuning.read_meeting);
}

}  // namespace

std::optional<Block> slab_of(const Block& block, Portion portion) {
  if (portion.is_all() || portion.begin == portion.end || !transposes(block)) return {};
  const Axis* best = nullptr;
  for (const Axis& axis : block.axes) {
    const std::int64_t size = axis.extent / portion.whole;
    const bool is_even = size >= 5 || (size > 0 && axis.extent % portion.whole == 0);
    if (!is_even || size * nearest_stride(axis) < kLine) continue;
    if (best == nullptr || cost_of_cut(block, axis) <= cost_of_cut(block, *best)) best = &axis;
  }
  if (best == nullptr) return {};

  // Whole cells, if that keeps the slabs even enough.
  const auto cell = static_cast<std::int64_t>(
      std::bit_floor<std::uint64_t>(divide_up(kLine, nearest_stride(*best))));
  const std::int64_t unit = best->extent / portion.whole >= 4 * cell ? cell : 1;
  const Range units = portion.of(divide_up(best->extent, unit));
  const std::int64_t begin = units.begin * unit;
  Block slab = block;
  slab.from += begin * best->from;
  slab.to += begin * best->to;
  slab.axes[best - block.axes.data()].extent = std::min(units.end * unit, best->extent) - begin;
  return slab;
}

}  // namespace ferry::host
