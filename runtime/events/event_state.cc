#include "runtime/events/event_state.h"

#include <algorithm>
#include <cstdio>

namespace ferry::runtime {
namespace {

void report_to(const Origin* origin, const Status& status) noexcept {
  try {
    if (origin != nullptr && origin->on_unseen_failure) return origin->on_unseen_failure(status);
  } catch (...) {  // The handler did not take it, so print it.
  }
  std::fprintf(stderr, "ferry: a failure went unseen: %s\n", status.message().c_str());
}

/// A failed event that takes nothing from the heap, and outlives every copy of itself.
class Spare {
 public:
  explicit Spare(bool wrote) : state_(new (storage_) EventState) {
    state_->complete({Code::out_of_memory, "out of memory", wrote});
  }
  Event share() const { return state_->share(); }

 private:
  alignas(EventState) std::byte storage_[sizeof(EventState)];
  EventState* state_;
};

class Listener final : public Action {
 public:
  Listener(Event event, std::function<void(const Status&)> function, Kind kind)
      : Action(kind), event_(std::move(event)), function_(std::move(function)) {}

  void run() noexcept override {
    const std::unique_ptr<Listener> self(this);
    const EventState* state = EventState::of(event_);
    const Origin* origin = state != nullptr ? state->origin().get() : nullptr;
    try {
      function_(status_of(event_));
    } catch (...) {
      report_to(origin, worded(Code::user_error, false,
                               [] { return "a callback threw: " + current_failure().message(); }));
    }
  }

 private:
  Event event_;
  std::function<void(const Status&)> function_;
};

/// Completes an event with success, whatever became of the one it listens to.
class Notice final : public Action {
 public:
  explicit Notice(Event event) : event_(std::move(event)) {}
  void run() noexcept override {
    const std::unique_ptr<Notice> self(this);
    EventState::of(event_)->complete({});
  }

 private:
  Event event_;
};

}  // namespace

Helpable*& Helpable::employer() {
  constinit thread_local Helpable* current = nullptr;
  return current;
}

EventState::~EventState() {
  if (!status_.ok() && !seen_.load(std::memory_order_relaxed)) report_to(origin_.get(), status_);
}

void EventState::complete(Status status) noexcept {
  if (!status.ok()) status_ = std::move(status);
  Action* action = Chain<Action>::reversed(listeners_.exchange(closed()));
  if (sleepers_.load() != 0) {
    sleepers_.store(0);
    wake_sleepers(sleepers_);
  }
  while (action != nullptr) Agenda::add(std::exchange(action, action->next));
}

void EventState::listen(Action* action) noexcept {
  action->next = listeners_.load(std::memory_order_acquire);
  while (action->next != closed()) {
    if (listeners_.compare_exchange_weak(action->next, action, std::memory_order_acq_rel,
                                         std::memory_order_acquire)) {
      return;
    }
  }
  Agenda::add(action);
}

bool EventState::wait_until(Clock::time_point deadline) {
  constexpr std::chrono::microseconds kNap{200};
  if (done()) return true;
  const Agenda agenda;
  const std::shared_ptr<Helpable> scheduler = origin_ ? origin_->scheduler.lock() : nullptr;
  Helpable* employer = Helpable::employer();
  // There may be nobody else to poll, or to run what this thread owes.
  const bool nested = Agenda::in_callback();
  const bool only_naps = nested || (scheduler && !scheduler->has_workers());
  for (bool stalled = false;;
       stalled = nested && (!scheduler || !scheduler->busy()) && !is_under_way()) {
    // Callbacks run inside another only when nothing else is left that could end its wait.
    !nested || stalled ? Agenda::run_all() : Agenda::run_internal();
    if (scheduler) scheduler->help(*this, deadline);
    if (employer != nullptr && employer != scheduler.get()) employer->help(*this, deadline);
    // Whatever helping set off is this thread's to do, and nobody else would while it sleeps.
    Agenda::run_internal();
    if (done()) return true;
    const Clock::time_point now = Clock::now();
    if (now >= deadline) return false;
    if (Agenda::owes_callbacks()) continue;
    sleepers_.store(1);
    if (listeners_.load() == closed()) {
      // Another thread may have gone to sleep on the word that this one just set.
      sleepers_.store(0);
      wake_sleepers(sleepers_);
      return true;
    }
    sleep_while(sleepers_, 1, only_naps ? std::min(deadline, now + kNap) : deadline);
  }
}

Event EventState::source_free() {
  Event follower = (new EventState(origin_))->adopt();
  auto* listener = new Notice(follower);
  const Agenda agenda;
  listen(listener);
  return follower;
}

const Status& status_of(const Event& event) {
  // In a union it is never destroyed, so an engine that ends with the process may still use it.
  static const union Success {
    Success() : status() {}
    ~Success() {}  // NOLINT(modernize-use-equals-default): that would delete it
    Status status;
  } kSuccess;
  const EventState* state = EventState::of(event);
  return state != nullptr ? state->see() : kSuccess.status;
}

Event failed_event(Status status, const std::shared_ptr<const Origin>& origin) noexcept {
  if (auto* state = new (std::nothrow) EventState(origin)) {
    state->complete(std::move(status));
    return state->adopt();
  }
  static const Spare kUntouched(false);
  static const Spare kWritten(true);
  report_to(origin.get(), status);
  return (status.destination_unspecified() ? kWritten : kUntouched).share();
}

void when_done(const Event& event, std::function<void(const Status&)> function, Action::Kind kind) {
  const Agenda agenda;
  auto* listener = new Listener(event, std::move(function), kind);
  EventState* state = EventState::of(event);
  state != nullptr ? state->listen(listener) : Agenda::add(listener);
}

}  // namespace ferry::runtime
