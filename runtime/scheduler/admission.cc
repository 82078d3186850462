#include "runtime/scheduler/admission.h"

#include <array>

#include "runtime/model/refusal.h"

namespace ferry::runtime {

void Admission::enter(bool exempt) {
  const std::size_t earlier = entered_.fetch_add(1);
  const auto past_limit = [&](std::size_t left) {
    return earlier >= left && earlier - left >= limit_;
  };
  bool full = !exempt && past_limit(seen_to_leave_.load(std::memory_order_relaxed));
  if (full) {
    const std::size_t left = left_.load();
    seen_to_leave_.store(left, std::memory_order_relaxed);
    full = past_limit(left);
  }
  if (!full && !closed()) return;
  leave();
  turn_away();
}

void Admission::check_room() const {
  if (in_flight() >= limit_ || closed()) turn_away();
}

void Admission::turn_away() const {
  if (closed()) refuse<Code::cancelled>("the engine is shutting down");
  refuse<Code::busy>(limit_,
                     " transfers are in flight, which is `max_in_flight`; Engine::room "
                     "tells when there is room");
}

void Admission::leave() {
  left_.fetch_add(1);
  if (watched_.load()) notify();
}

void Admission::notify() {
  std::array<Event, 2> due;
  {
    const std::lock_guard guard(lock_);
    const std::size_t count = in_flight();
    if (count < limit_) due[0] = std::move(room_);
    if (count == 0) due[1] = std::move(drained_);
    watched_.store(!room_.done() || !drained_.done());
  }
  for (const Event& event : due) {
    if (!event.done()) EventState::of(event)->complete({});
  }
}

Event Admission::room(const std::shared_ptr<const Origin>& origin) {
  if (in_flight() < limit_) return {};
  const Agenda agenda;
  Event event = (new EventState(origin))->adopt();
  {
    const std::lock_guard guard(lock_);
    if (!room_.done()) return room_;
    room_ = event;
    watched_.store(true);
  }
  notify();
  return event;
}

bool Admission::list(Entry& entry) {
  const std::lock_guard guard(lock_);
  if (closed()) return false;
  entry.previous = held_up_.previous;
  entry.next = &held_up_;
  entry.previous->next = held_up_.previous = &entry;
  return true;
}

void Admission::unlist(Entry& entry) {
  const std::lock_guard guard(lock_);
  unlink(entry);
}

void Admission::unlink(Entry& entry) {
  entry.previous->next = entry.next;
  entry.next->previous = entry.previous;
  entry.previous = entry.next = &entry;
}

Event Admission::next_held_up() {
  const std::lock_guard guard(lock_);
  Entry& first = *held_up_.next;
  if (&first == &held_up_) return {};
  unlink(first);
  return first.event->share();
}

void Admission::close(const Event& drained) noexcept {
  const Agenda agenda;
  {
    const std::lock_guard guard(lock_);
    closed_.store(true);
    drained_ = drained;
    watched_.store(true);
  }
  for (Event event; EventState::of(event = next_held_up()) != nullptr;) event.cancel();
  notify();
}

}  // namespace ferry::runtime
