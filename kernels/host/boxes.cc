#include "kernels/host/boxes.h"

#include <cstdlib>

#include "kernels/host/points.h"
#include "kernels/host/strip_queue.h"

namespace ferry::host {
namespace {

/// Large boxes become blocks. Small ones become strips along the list's fastest dimension, with the
/// nest's own axes outside, so that a box costs only a few multiplications.
class BoxMover {
 public:
  BoxMover(const Nest& nest, const Points& points, const Task& task, Mover& mover)
      : nest_(nest),
        points_(points),
        mover_(mover),
        to_(task.address(nest.to)),
        from_(task.address(nest.from)) {
    if (!points.order.empty()) {
      along_.from = stride_of(nest.from_walk, points.order[0], 1);
      along_.to = stride_of(nest.to_walk, points.order[0], 1);
    }
    by_number_ = {.from = nest.from_walk.per_point, .to = nest.to_walk.per_point};
    by_place_ = {.from = along_.from - by_number_.from, .to = along_.to - by_number_.to};
    // Axes within a point count towards a box's size; those that part whole arrays do not.
    std::int64_t point_bytes = nest.element;
    for (const Axis& axis : nest.axes) {
      if (axis.to < std::abs(along_.to)) point_bytes *= axis.extent;
    }
    const bool wide_points = point_bytes >= 8 * nest.element && point_bytes >= kLine;
    large_ = points.order.empty() || wide_points ? 1 : kTuning.large_box_bytes / point_bytes;
  }

  void move_as_block(const PointBox& box, Portion portion) {
    Block block{displaced(to_, box.offset(nest_.to_walk)),
                displaced(from_, box.offset(nest_.from_walk)), nest_.element, nest_.axes};
    append_loops(box, points_, nest_.from_walk, nest_.to_walk, block.axes);
    block.simplify(mover_.reducer() == nullptr);
    mover_.move(block, portion);
  }

  void move(Range range) {
    StripQueue queue(mover_, nest_.element, along_.from, along_.to);
    Odometer outer(nest_.axes);
    bool first_pass = true;
    bool any_small = false;
    do {
      std::byte* const to = displaced(to_, outer.to());
      const std::byte* const from = displaced(from_, outer.from());
      for_each_box(
          points_, range,
          [&, by_number = by_number_, by_place = by_place_, large = large_,
           runs = points_.order.size() == 1](const PointBox& box) {
            if (box.count < large) {
              if (runs) {
                queue.push({displaced(to, box.first * by_number.to + box.lo[0] * by_place.to),
                            displaced(from, box.first * by_number.from + box.lo[0] * by_place.from),
                            box.count});
              } else {
                push_strips(box, to, from, queue);
              }
              any_small = true;
            } else if (first_pass) {
              move_as_block(box, {});
            }
          });
      queue.flush();
      first_pass = false;
    } while (any_small && outer.advance());
  }

 private:
  void push_strips(const PointBox& box, std::byte* to, const std::byte* from, StripQueue& queue) {
    to = displaced(to, box.offset(nest_.to_walk));
    from = displaced(from, box.offset(nest_.from_walk));
    const std::int64_t length = box.extents[points_.order[0]];
    if (length == box.count) return queue.push({to, from, length});
    push_rows(box, {to, from, length}, queue);
  }

  void push_rows(const PointBox& box, Strip first, StripQueue& queue) {
    Axes loops;
    append_loops(box, points_, nest_.from_walk, nest_.to_walk, loops);
    if (loops.size() < 2) return queue.push(first);
    const Axis rows = loops[1];
    Odometer rest(std::span<const Axis>(loops).subspan(2));
    do {
      for (std::int64_t row = 0; row < rows.extent; ++row) {
        queue.push({first.to + rest.to() + row * rows.to,
                    first.from + rest.from() + row * rows.from, first.count});
      }
    } while (rest.advance());
  }

  const Nest& nest_;
  const Points& points_;
  Mover& mover_;
  std::byte* to_;
  const std::byte* from_;
  Axis along_;
  /// The two terms of `along_`: for each point's number, and for each coordinate.
  Axis by_number_;
  Axis by_place_;
  /// Points in the smallest box that becomes a block.
  std::int64_t large_;
};

}  // namespace

void move_boxes(const Nest& nest, const Points& points, const Task& task, Portion portion,
                Mover& mover) {
  BoxMover boxes(nest, points, task, mover);
  if (!portion.splits_evenly(points.count)) {
    return for_each_box(points, {0, points.count},
                        [&](const PointBox& box) { boxes.move_as_block(box, portion); });
  }
  boxes.move(portion.of(points.count));
}

}  // namespace ferry::host
