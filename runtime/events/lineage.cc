#include <algorithm>

#include "runtime/events/event_state.h"

namespace ferry::runtime {

Lineage lineage_of(std::span<const Event> events) noexcept {
  // A queue merges each event with all before it, which without a limit would be quadratic.
  constexpr std::ptrdiff_t kMost = 32;
  try {
    std::vector<TraceId> ids;
    for (const Event& event : events) {
      const EventState* state = EventState::of(event);
      if (const Lineage own = state != nullptr ? state->lineage() : nullptr) {
        ids.insert(ids.end(), own->begin(), own->end());
      }
    }
    if (ids.empty()) return {};
    std::ranges::sort(ids, {}, &TraceId::number);
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
    return std::make_shared<const std::vector<TraceId>>(
        ids.end() - std::min(std::ssize(ids), kMost), ids.end());
  } catch (const std::bad_alloc&) {
    return {};
  }
}

}  // namespace ferry::runtime
