#include "kernels/host/point_mover.h"

#include <array>
#include <vector>

#include "kernels/host/strip_queue.h"

namespace ferry::host {
namespace {

void move_blocks(const Singles& points, std::span<const Axis> axes, Portion portion, Mover& mover) {
  Block block{.element = points.element, .axes = axes};
  for (std::int64_t i = 0; i < points.count; ++i) {
    block.to = points.to[i];
    block.from = points.from[i];
    mover.move(block, portion);
  }
}

void move_strips(const Singles& points, Axis along, std::span<const Axis> rest, Mover& mover) {
  StripQueue queue(mover, points.element, along.from, along.to);
  Odometer outer(rest);
  do {
    for (std::int64_t i = 0; i < points.count; ++i) {
      queue.push({points.to[i] + outer.to(), points.from[i] + outer.from(), along.extent});
    }
    queue.flush();
  } while (outer.advance());
}

}  // namespace

void move_at_points(const Singles& points, std::span<const Axis> axes, Portion portion,
                    Mover& mover) {
  const std::int64_t element = points.element;
  if (points.count == 0) return;
  if (!portion.is_all() || element * volume(axes) >= kTuning.large_box_bytes) {
    return move_blocks(points, axes, portion, mover);
  }
  if (!axes.empty() && axes[0].extent >= 8 && !is_far(axes[0].from, element) &&
      !is_far(axes[0].to, element)) {
    return move_strips(points, axes[0], axes.subspan(1), mover);
  }
  // Singles prefetch one line each, so an element that often spans more goes as a strip.
  if (element > kLine / 2) return move_strips(points, {1, element, element}, axes, mover);

  Singles singles = points;
  Odometer outer(axes);
  do {
    singles.from_offset = outer.from();
    singles.to_offset = outer.to();
    mover.move(singles);
  } while (outer.advance());
}

void zero_at_points(const Singles& points, std::span<const Axis> axes, Portion portion,
                    Mover& mover) {
  static constexpr std::array<std::byte, 256> kZeros{};
  const Reducer* const reducer = mover.reducer();
  std::vector<std::byte> large_value;
  if (reducer != nullptr && reducer->table().from_size > std::ssize(kZeros)) {
    large_value.resize(reducer->table().from_size);
  }

  Block block{.from = large_value.empty() ? kZeros.data() : large_value.data(),
              .element = points.element};
  if (reducer == nullptr && points.element > std::ssize(kZeros)) {
    block.axes.push_back({points.element, 0, 1});
    block.element = 1;
  }
  for (const Axis& axis : axes) block.axes.push_back({axis.extent, 0, axis.to});
  for (std::int64_t i = 0; i < points.count; ++i) {
    block.to = points.to[i];
    mover.move(block, portion);
  }
}

}  // namespace ferry::host
