#include "kernels/host/tiling.h"

#include <algorithm>
#include <cstdlib>

namespace ferry::host {
namespace {

/// Follows the run of memory that a growing tile covers on one side.
class Frontier {
 public:
  Frontier(const Block& block, const Order& order, std::int64_t Axis::*side)
      : axes_(block.axes), order_(order), side_(side), inner_(block.element) {}

  /// The run's length; endless once it cannot grow, since a gap follows or nothing does.
  std::int64_t run(const Cuts& cuts) {
    for (; at_ < order_.size(); ++at_) {
      const std::int64_t stride = std::abs(axes_[axis()].*side_);
      const std::int64_t size = cuts[axis()].size;
      broken_ = broken_ || is_far(stride, inner_);
      const std::int64_t bytes = inner_ + (size - 1) * stride;
      if (size < axes_[axis()].extent) return broken_ ? INT64_MAX : bytes;
      inner_ = bytes;
    }
    return INT64_MAX;
  }
  /// The first axis that is not whole, as of the last `run`.
  std::size_t axis() const { return order_[at_]; }

 private:
  std::span<const Axis> axes_;
  const Order& order_;
  std::int64_t Axis::*side_;
  std::size_t at_ = 0;
  std::int64_t inner_;
  bool broken_ = false;
};

Cut cut_of(const Axis& axis, std::int64_t size) {
  const std::int64_t count = axis.extent / size;
  const std::int64_t rest = axis.extent % size;
  // A sliver would hold cells to its own width, so the tile before takes it.
  const std::int64_t stride = axis.from == 0 ? axis.to : std::min(axis.to, std::abs(axis.from));
  if (rest * stride >= kLine) return {size, count + 1, rest};
  return {size, count, size + rest};
}

}  // namespace

Order source_order(std::span<const Axis> axes) {
  Order order;
  for (std::size_t a = 0; a < axes.size(); ++a) {
    if (axes[a].from == 0) continue;
    std::size_t at = order.size();
    order.push_back(0);
    for (; at > 0 && std::abs(axes[order[at - 1]].from) > std::abs(axes[a].from); --at) {
      order[at] = order[at - 1];
    }
    order[at] = static_cast<std::uint8_t>(a);
  }
  return order;
}

bool transposes(const Block& block) {
  return std::ranges::any_of(block.axes, [&](const Axis& axis) {
    return axis.from != 0 && std::abs(axis.from) < std::abs(block.axes[0].from) &&
           !is_far(axis.from, block.element);
  });
}

Cuts cut_into_tiles(const Block& block, TileForm form) {
  Cuts cuts;
  Order in_destination;
  for (std::size_t a = 0; a < block.axes.size(); ++a) {
    cuts.push_back({});
    in_destination.push_back(static_cast<std::uint8_t>(a));
  }
  const Order in_source = source_order(block.axes);
  Frontier destination(block, in_destination, &Axis::to);
  Frontier source(block, in_source, &Axis::from);

  // One side doubles at a time, so sizes are powers of two or whole.
  const std::int64_t enough = std::min(form.bytes * 2 / 3 / block.element, volume(block.axes));
  for (std::int64_t points = 1; points < enough;) {
    const std::int64_t written = destination.run(cuts);
    const std::int64_t read = source.run(cuts);
    // Neither side gets ahead until both have a line or two.
    const bool widens = std::min(written, read) < form.least_run
                            ? written <= read
                            : double(written) <= double(read) * form.aspect;
    const std::size_t a =
        read == INT64_MAX || (widens && written != INT64_MAX) ? destination.axis() : source.axis();
    const std::int64_t size = cuts[a].size;
    const std::int64_t extent = block.axes[a].extent;
    cuts[a].size = extent <= 3 * size ? extent : 2 * size;
    points = extent <= 3 * size ? points / size * extent : 2 * points;
  }
  for (std::size_t a = 0; a < cuts.size(); ++a) {
    cuts[a] = cut_of(block.axes[a], cuts[a].size);
    if (cuts[a].count == 1) cuts[a].size = cuts[a].last;
  }
  return cuts;
}

}  // namespace ferry::host
