#include "kernels/host/block.h"

#include <cstdlib>
#include <utility>

namespace ferry::host {

void Block::simplify(bool grow_element) {
  std::size_t sorted = 0;
  for (Axis axis : axes) {
    if (axis.extent == 1) continue;
    if (axis.to < 0) reverse(axis);
    std::size_t at = sorted++;
    for (; at > 0 && axes[at - 1].to > axis.to; --at) axes[at] = axes[at - 1];
    axes[at] = axis;
  }

  std::size_t kept = 0;
  for (std::size_t a = 0; a < sorted; ++a) {
    const Axis axis = axes[a];
    if (kept == 0 && grow_element && axis.from == element && axis.to == element) {
      element *= axis.extent;
    } else if (kept > 0 && axis.from == axes[kept - 1].from * axes[kept - 1].extent &&
               axis.to == axes[kept - 1].to * axes[kept - 1].extent) {
      axes[kept - 1].extent *= axis.extent;
    } else {
      axes[kept++] = axis;
    }
  }
  while (axes.size() > kept) axes.pop_back();
}

bool Block::overlaps_itself() const {
  std::int64_t reach = element;
  for (const Axis& axis : axes) {
    if (axis.to < reach) return true;
    reach += (axis.extent - 1) * axis.to;
  }
  return false;
}

Block block_of(const Nest& nest, const Task& task) {
  return {task.address(nest.to), task.address(nest.from), nest.element, nest.axes};
}

std::int64_t volume(std::span<const Axis> axes) {
  std::int64_t total = 1;
  for (const Axis& axis : axes) total *= axis.extent;
  return total;
}

Range source_span(std::span<const Axis> axes, std::int64_t element) {
  Range span{0, element};
  for (const Axis& axis : axes) {
    (axis.from < 0 ? span.begin : span.end) += (axis.extent - 1) * axis.from;
  }
  return span;
}

Footprint footprint(std::span<const Axis> axes, std::int64_t element) {
  Axes sorted;
  for (const Axis& axis : axes) {
    if (axis.extent > 1) sorted.push_back({axis.extent, std::abs(axis.from), 0});
  }
  std::ranges::sort(sorted, {}, &Axis::from);
  Footprint lines{.start = source_span(axes, element).begin, .element = element};
  for (const Axis& axis : sorted) {
    if (is_far(axis.from, lines.element)) {
      lines.axes.push_back(axis);
    } else {
      lines.element += (axis.extent - 1) * axis.from;
    }
  }
  return lines;
}

}  // namespace ferry::host
