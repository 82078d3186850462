#include "channels/fabric/hub.h"

#include "channels/fabric/session.h"
#include "ferry/detail/spin_lock.h"

namespace ferry::fabric {

Hub::Entry::Entry(Hub& hub) : hub_(hub), lock_(hub.mutex_, std::try_to_lock) {
  if (lock_) return;
  hub.callers_waiting_.fetch_add(1, std::memory_order_relaxed);
  // A poller's turn is usually over before a sleeping thread could be woken.
  constexpr int kTries = 200;
  for (int tries = 0; tries < kTries && !lock_.try_lock(); ++tries) detail::relax();
  if (!lock_) lock_.lock();
  hub.callers_waiting_.fetch_sub(1, std::memory_order_relaxed);
}

Hub::Entry::Entry(Hub& hub, std::try_to_lock_t /*tag*/)
    : hub_(hub), lock_(hub.mutex_, std::defer_lock) {
  if (hub.callers_waiting_.load(std::memory_order_relaxed) == 0) lock_.try_lock();
}

Hub::Entry::~Entry() {
  if (!lock_) return;
  if (hub_.activated_) {
    hub_.pump_sessions(true);
    hub_.on_activity();
  }
  if (hub_.later_.empty()) return;
  // An action may end the engine.
  const std::shared_ptr<Hub> alive = hub_.shared_from_this();
  // One at a time, so that an action which waits can see the rest run.
  for (bool more = true; more;) {
    std::function<void()> action = std::move(hub_.later_.front());
    hub_.later_.pop_front();
    more = !hub_.later_.empty();
    lock_.unlock();
    std::exchange(action, nullptr)();
    if (!more) return;
    lock_.lock();
    more = !hub_.later_.empty();
  }
  lock_.unlock();
}

Hub::Hub(const PluginContext& context)
    : options_(context.options->network.value_or(NetworkOptions())),
      services_(context.services),
      solo_(context.host_workers <= kTuning.solo_cores) {}

Hub::~Hub() = default;

Promise Hub::promise() {
  auto event = std::make_unique<UserEvent>(stopped_ ? UserEvent() : services_->user_event());
  promises_.fetch_add(1, std::memory_order_relaxed);
  return {event.release(), [hub = shared_from_this()](const UserEvent* kept) {
            hub->promises_.fetch_sub(1, std::memory_order_relaxed);
            delete kept;
          }};
}

void Hub::keep(Promise promise, Status status) {
  later([kept = std::move(promise), outcome = std::move(status)] { kept->trigger(outcome); });
}

void Hub::activate(Session& session) {
  activated_ = true;
  if (session.is_active) return;
  active_.push_back(session.shared_from_this());
  session.is_active = true;
}

void Hub::forget(Session& session) { sessions_.erase(session.shared_from_this()); }

bool Hub::pump_sessions(bool brief) {
  bool worked = false;
  pumping_.swap(active_);
  for (const std::shared_ptr<Session>& session : pumping_) {
    session->is_active = false;
    worked |= session->pump(brief);
  }
  pumping_.clear();
  activated_ = false;
  return worked;
}

}  // namespace ferry::fabric
