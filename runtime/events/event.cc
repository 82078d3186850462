#include "ferry/event.h"

#include "runtime/events/preconditions.h"

namespace ferry {
namespace {

using namespace runtime;

/// The engine that a thread waiting for all the events should help.
std::shared_ptr<const Origin> origin_of(std::span<const Event> events) {
  for (const Event& event : events) {
    const EventState* state = EventState::of(event);
    if (state != nullptr && state->origin()) return state->origin();
  }
  return {};
}

class Merged : public EventState, private Preconditions::Owner {
 public:
  explicit Merged(std::span<const Event> events) : EventState(origin_of(events)), self_(share()) {}
  void await(std::span<const Event> events) { inputs_.await(events, *this); }

 protected:
  void on_preconditions(const Status& status) override {
    const Event self = std::move(self_);
    complete(status);
  }

 private:
  Event self_;
  Preconditions inputs_;
};

/// The event of several transfers that were posted as one, and so are cancelled as one.
class Group final : public Merged {
 public:
  explicit Group(std::span<const Event> events) : Merged(events), members_(events) {}

  void cancel() override {
    for (const Event& member : members_) member.cancel();
  }

 private:
  void on_preconditions(const Status& status) override {
    const bool wrote = std::ranges::any_of(members_, [](const Event& member) {
      return succeeded(member) || EventState::of(member)->see().destination_unspecified();
    });
    Merged::on_preconditions({status.code(), status.message(), wrote});
  }

  Events members_;
};

template <class Kind>
Event combine(std::span<const Event> events) {
  if (std::ranges::all_of(events, succeeded)) return {};
  const Agenda agenda;
  auto* all = new Kind(events);
  all->await(events);
  return all->adopt();
}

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

Event Event::merge(std::span<const Event> events) { return combine<Merged>(events); }

Event runtime::group_of(std::span<const Event> events) {
  return events.size() == 1 ? events[0] : combine<Group>(events);
}

bool Event::done() const { return state_ == nullptr || state_->done(); }

std::optional<Status> Event::poll() const {
  if (state_ == nullptr) return Status();
  return state_->done() ? std::optional(state_->see()) : std::nullopt;
}

Status Event::wait() const {
  if (state_ == nullptr) return {};
  state_->wait_until(Clock::time_point::max());
  return state_->see();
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
    callback = [origin = state_->origin(), inner = std::move(callback)](const Status& status) {
      origin->run_callback([inner, status] { inner(status); });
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
  if (triggerable(event_)->trigger({Code::cancelled, "a user event was dropped untriggered"})) {
    triggerable(event_)->see();
  }
}

void UserEvent::trigger(Status status) {
  // A callback may destroy this object.
  const Event event = event_;
  if (triggerable(event) == nullptr || !triggerable(event)->trigger(std::move(status))) {
    throw Error(Code::invalid_argument, "the user event was already triggered or moved from");
  }
}

}  // namespace ferry
