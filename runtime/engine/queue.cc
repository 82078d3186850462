#include "ferry/queue.h"

#include "runtime/events/agenda.h"

namespace ferry {

Event Queue::submit(Transfer transfer) {
  Event event;
  {
    // Callbacks that the submit sets off must wait until the lock is free.
    const runtime::Agenda agenda;
    const std::lock_guard guard(mutex_);
    transfer.after.push_back(last_);
    event = last_ = engine_.submit(transfer);
    add_to_tail(event);
  }
  if (mode_ == Mode::blocking) static_cast<void>(event.wait());
  return event;
}

void Queue::after(const Event& event) {
  const runtime::Agenda agenda;
  const std::lock_guard guard(mutex_);
  last_ = Event::merge({last_, event});
  add_to_tail(event);
}

// A refused or cancelled transfer completes ahead of its turn, so the last one does not speak for
// the whole queue.
void Queue::add_to_tail(const Event& event) {
  tail_ = Event::merge({tail_, event});
  ++length_;
}

Event Queue::tail() const {
  const std::lock_guard guard(mutex_);
  return tail_;
}

Status Queue::wait() {
  std::unique_lock guard(mutex_);
  const Event tail = tail_;
  const std::uint64_t length = length_;
  guard.unlock();
  Status status = tail.wait();
  guard.lock();
  if (length == length_) last_ = tail_ = {};
  return status;
}

}  // namespace ferry
