#include "channels/hip/aliases.h"

#include "channels/hip/route.h"

namespace ferry::hip {
namespace {

/// How far a walk goes to the step's first point. A base may lie outside its allocation, so the
/// driver has to be asked about a byte that the step touches.
std::int64_t to_first_point(const Points* points, const Walk& walk) {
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

}  // namespace

const Task& Aliases::translate(const Device& device, const Task& task) {
  const Step& step = *task.step;
  const Points* points = points_of(step);
  const auto* indirect = std::get_if<Indirect>(&step.shape);
  bases_.clear();

  const auto operand = [&](bool pinned, const Operand& which, std::int64_t to_touched_byte) {
    if (which.slot >= bases_.size()) bases_.resize(which.slot + 1);
    std::byte*& base = bases_[which.slot];
    if (base != nullptr) return;
    base = task.bases[which.slot];
    if (!pinned) return;
    std::byte* on_host = task.address({which.slot, which.offset + to_touched_byte});
    void* on_device = nullptr;
    check(hipHostGetDevicePointer(&on_device, on_host, 0), "map pinned memory");
    const auto bits = [](const void* address) { return reinterpret_cast<std::uintptr_t>(address); };
    base = reinterpret_cast<std::byte*>(bits(base) + bits(on_device) - bits(on_host));
  };
  const auto is_pinned = [&](Memory memory) { return device.place_of(memory) == Place::pinned; };
  const auto side = [&](bool pinned, const Operand& own, const Walk& walk, const Lookup* lookup) {
    const std::int64_t walked = to_first_point(points, walk);
    if (lookup == nullptr) return operand(pinned, own, walked);
    operand(is_pinned(lookup->memory), lookup->index,
            lookup->ranges ? 0 : to_first_point(points, lookup->walk));
    for (const Patch& patch : lookup->target->patches) {
      operand(pinned, patch.corner, own.offset + walked);
    }
  };

  const Lookup* gather = indirect != nullptr && indirect->gather ? &*indirect->gather : nullptr;
  const Lookup* scatter = indirect != nullptr && indirect->scatter ? &*indirect->scatter : nullptr;
  const bool reads_pinned = is_pinned(step.from) && !std::holds_alternative<Fill>(step.shape);
  for (const Nest& nest : nests_of(step)) {
    side(reads_pinned && nest.element != 0, nest.from, nest.from_walk, gather);
    side(is_pinned(step.to) && nest.element != 0, nest.to, nest.to_walk, scatter);
  }
  translated_ = {.step = &step, .bases = bases_.data(), .ordered = task.ordered};
  return translated_;
}

}  // namespace ferry::hip
