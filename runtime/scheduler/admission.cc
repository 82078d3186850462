#include "runtime/scheduler/admission.h"

#include <algorithm>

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
  std::vector<Event> due;
  {
    const std::lock_guard guard(lock_);
    std::erase_if(watchers_, [&](std::pair<std::size_t, Event>& watcher) {
      if (in_flight() >= watcher.first) return false;
      due.push_back(std::move(watcher.second));
      return true;
    });
    watched_.store(!watchers_.empty());
  }
  for (const Event& event : due) EventState::of(event)->complete({});
}

Event Admission::when_below(std::size_t count, const std::shared_ptr<const Origin>& origin) {
  const Agenda agenda;
  Event event = (new EventState(origin))->adopt();
  {
    const std::lock_guard guard(lock_);
    const auto same = std::ranges::find(watchers_, count, &std::pair<std::size_t, Event>::first);
    if (same != watchers_.end()) return same->second;
    watchers_.emplace_back(count, event);
    watched_.store(true);
  }
  notify();
  return event;
}

Event Admission::room(const std::shared_ptr<const Origin>& origin) {
  return in_flight() < limit_ ? Event() : when_below(limit_, origin);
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
  entry.previous->next = entry.next;
  entry.next->previous = entry.previous;
  entry.previous = entry.next = &entry;
}

Event Admission::close(const std::shared_ptr<const Origin>& origin) {
  std::vector<Event> held_up;
  {
    const std::lock_guard guard(lock_);
    closed_.store(true);
    for (Entry* entry = held_up_.next; entry != &held_up_; entry = entry->next) {
      held_up.push_back(entry->event->share());
    }
  }
  for (const Event& event : held_up) event.cancel();
  return when_below(1, origin);
}

}  // namespace ferry::runtime
