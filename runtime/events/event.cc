#include "ferry/event.h"

#include "runtime/events/merged.h"

namespace ferry {
namespace {

using namespace runtime;

class Triggerable final : public EventState {
 public:
  bool trigger(Status status) {
    if (triggered_.exchange(true)) return false;
    const Agenda agenda;
    complete(std::move(status));
    return true;
  }

 private:
  std::atomic<bool> triggered_ = false;
};

Triggerable* triggerable(const Event& event) {
  return static_cast<Triggerable*>(EventState::of(event));
}

}  // namespace

Event::Event(const Event& other) noexcept
    : Event(other.state_ != nullptr ? other.state_->share() : Event()) {}

void Event::release() noexcept { state_->release(); }

Event Event::merge(std::span<const Event> events) {
  const std::size_t count = Preconditions::count_to_await(events);
  return count == 0 ? Event() : Merged::of(std::make_unique<Merged>(count), events);
}

bool Event::done() const { return state_ == nullptr || state_->done(); }

std::optional<Status> Event::poll() const {
  if (state_ == nullptr) return Status();
  return state_->done() ? std::optional(copy_of(state_->see())) : std::nullopt;
}

Status Event::wait() const {
  if (state_ == nullptr) return {};
  state_->wait_until(Clock::time_point::max());
  return copy_of(state_->see());
}

std::optional<Status> Event::wait_for(std::chrono::nanoseconds timeout) const {
  if (!done()) {
    const Clock::time_point now = Clock::now();
    state_->wait_until(now + std::min(timeout, Clock::time_point::max() - now));
  }
  return poll();
}

void Event::then(std::function<void(const Status&)> callback) const {
  if (!done() && state_->origin() && state_->origin()->run_callback) {
    // It is wrapped now, because there may be no memory for that when the event completes.
    std::function<void()> call = [self = *this, inner = std::move(callback)] {
      inner(status_of(self));
    };
    callback = [origin = state_->origin(), call = std::move(call)](const Status&) mutable {
      origin->run_callback(std::move(call));
    };
  }
  when_done(*this, std::move(callback), Action::Kind::callback);
}

void Event::then_at_once(std::function<void(const Status&)> callback) const {
  when_done(*this, std::move(callback), Action::Kind::internal);
}

void Event::cancel() const {
  if (done()) return;
  const Agenda agenda;
  state_->cancel();
}

Event Event::source_free() const { return done() ? Event() : state_->source_free(); }

UserEvent::UserEvent() : event_((new Triggerable)->adopt()) {}

UserEvent& UserEvent::operator=(UserEvent&& other) noexcept {
  UserEvent replaced(std::move(other));
  std::swap(event_, replaced.event_);
  return *this;
}

UserEvent::~UserEvent() {
  if (event_.done()) return;
  // By itself this is no failure to report; a dependant's is.
  const auto why = [] { return "a user event was dropped untriggered"; };
  if (triggerable(event_)->trigger(worded(Code::cancelled, false, why))) triggerable(event_)->see();
}

void UserEvent::trigger(Status status) {
  // A callback may destroy this object.
  const Event event = event_;
  if (triggerable(event) == nullptr || !triggerable(event)->trigger(std::move(status))) {
    throw Error(Code::invalid_argument, "the user event was already triggered or moved from");
  }
}

}  // namespace ferry
