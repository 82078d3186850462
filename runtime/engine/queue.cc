#include "ferry/queue.h"

#include "runtime/events/merged.h"

namespace ferry {

Event Queue::submit(Transfer transfer) {
  Event event;
  {
    // Callbacks that the submit sets off must wait until the lock is free.
    const runtime::Agenda agenda;
    const std::lock_guard guard(mutex_);
    transfer.after.push_back(last_);
    // Whatever can run out of memory comes before the transfer starts.
    auto tail = std::make_unique<runtime::Merged>(2);
    event = last_ = engine_.submit(transfer);
    // A refused or cancelled transfer completes ahead of its turn, so the last one does not speak
    // for the whole queue.
    tail_ = runtime::Merged::of(std::move(tail), std::array{tail_, event});
    ++length_;
  }
  if (mode_ == Mode::blocking) static_cast<void>(event.wait());
  return event;
}

void Queue::after(const Event& event) {
  const runtime::Agenda agenda;
  const std::lock_guard guard(mutex_);
  Event last = Event::merge({last_, event});
  tail_ = Event::merge({tail_, event});
  last_ = std::move(last);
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
  if (length == length_) {
    static_cast<void>(last_.poll());  // Its failure is the one that the caller now sees.
    last_ = tail_ = {};
  }
  return status;
}

}  // namespace ferry
