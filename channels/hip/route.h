#pragma once

#include <span>
#include <variant>

#include "channels/hip/device.h"
#include "ferry/channel/step_parts.h"

namespace ferry::hip {

inline bool has_boxes(const Step& step) {
  const Points* points = points_of(step);
  return points != nullptr && points->boxes;
}

/// Calls `visit` with each memory that a kernel would touch for the step.
template <class Visit>
void for_each_memory(const Step& step, const Visit& visit) {
  visit(step.to);
  if (!std::holds_alternative<Fill>(step.shape)) visit(step.from);
  if (const auto* indirect = std::get_if<Indirect>(&step.shape)) {
    if (indirect->gather) visit(indirect->gather->memory);
    if (indirect->scatter) visit(indirect->scatter->memory);
  }
}

/// Where a step's operands lie.
class Route {
 public:
  Route(const Device& device, const Step& step)
      : to_(device.place_of(step.to)),
        from_(std::holds_alternative<Fill>(step.shape) ? Place::here : device.place_of(step.from)) {
    for_each_memory(step, [&](Memory memory) { places_ |= bit(device.place_of(memory)); });
  }

  Place to() const { return to_; }
  /// A fill's value counts as being here.
  Place from() const { return from_; }
  /// Whether any operand lies there, indices included.
  bool touches(Place place) const { return (places_ & bit(place)) != 0; }
  bool leaves_device() const { return places_ != bit(Place::here); }

 private:
  static unsigned bit(Place place) { return 1U << static_cast<unsigned>(place); }

  Place to_;
  Place from_;
  unsigned places_ = 0;
};

}  // namespace ferry::hip
