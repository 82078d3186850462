#pragma once

#include <cstddef>
#include <cstdint>

#include "channels/hip/route.h"
#include "ferry/channel/channel.h"

namespace ferry::hip {

/// One use of a task's base. A base may lie outside its allocation, so whoever wants to know that
/// allocation has to go by a byte that the step touches.
struct Use {
  std::uint32_t slot = 0;
  Memory memory{};
  std::byte* touched = nullptr;  ///< Null if no kernel goes there.
  bool written = false;
};

/// How far a walk goes to the step's first point.
inline std::int64_t to_first_point(const Points* points, const Walk& walk) {
  if (points == nullptr || !points->boxes || walk.per_coordinate.empty()) return 0;
  const BoxList& boxes = *points->boxes;
  const std::size_t box = boxes.box_of(points->first);
  std::int64_t rest = points->first - boxes.starts[box];
  std::int64_t offset = 0;
  for (const std::size_t dimension : points->order) {
    const std::int64_t extent = boxes.extents(box)[dimension];
    offset += (boxes.lo(box)[dimension] + rest % extent) * walk.per_coordinate[dimension];
    rest /= extent;
  }
  return offset;
}

template <class Visit>
void for_each_use(const Task& task, const Visit& visit) {
  const Step& step = *task.step;
  const Points* points = points_of(step);
  const auto use = [&](const Operand& operand, std::int64_t on, Memory memory, bool touched,
                       bool written) {
    visit(Use{operand.slot, memory,
              touched ? task.address({operand.slot, operand.offset + on}) : nullptr, written});
  };
  const auto side = [&](const Operand& own, const Walk& walk, const Lookup* lookup, Memory memory,
                        bool touched, bool written) {
    const std::int64_t walked = to_first_point(points, walk);
    if (lookup == nullptr) return use(own, walked, memory, touched, written);
    use(lookup->index, lookup->ranges ? 0 : to_first_point(points, lookup->walk), lookup->memory,
        true, false);
    for (const Patch& patch : lookup->target->patches) {
      use(patch.corner, own.offset + walked, memory, touched, written);
    }
  };

  const auto* indirect = std::get_if<Indirect>(&step.shape);
  const Lookup* gather = indirect != nullptr && indirect->gather ? &*indirect->gather : nullptr;
  const Lookup* scatter = indirect != nullptr && indirect->scatter ? &*indirect->scatter : nullptr;
  const bool reads = !std::holds_alternative<Fill>(step.shape);
  for (const Nest& nest : nests_of(step)) {
    side(nest.from, nest.from_walk, gather, step.from, reads && nest.element != 0, false);
    side(nest.to, nest.to_walk, scatter, step.to, nest.element != 0, true);
  }
}

}  // namespace ferry::hip
