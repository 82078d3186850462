#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>

#include "ferry/channel/failure.h"
#include "ferry/event.h"
#include "runtime/events/agenda.h"
#include "runtime/events/futex.h"
#include "runtime/events/lineage.h"
#include "runtime/events/wording.h"

namespace ferry::runtime {

class EventState;
struct Follow;

/// What a waiting thread can lend itself to.
class Helpable {
 public:
  /// Makes progress until `event` is done, `deadline` passes, the thread owes a callback, or there
  /// has been nothing to do for a while.
  virtual void help(const EventState& event, Clock::time_point deadline) = 0;

  /// Whether any work is queued or under way.
  virtual bool busy() const = 0;
  /// Whether work goes on while a waiting thread sleeps.
  virtual bool has_workers() const = 0;

  /// What the current thread is a worker of, if anything.
  static Helpable*& employer();

 protected:
  ~Helpable() = default;
};

/// The engine behind an event, which the event may outlive.
struct Origin {
  std::weak_ptr<Helpable> scheduler;
  std::function<void(const Status&)> on_unseen_failure;
  std::function<void(std::function<void()>)> run_callback;
};

/// The shared state of an event. It starts with one reference.
class EventState {
 public:
  explicit EventState(std::shared_ptr<const Origin> origin = {}) : origin_(std::move(origin)) {}
  virtual ~EventState();

  static EventState* of(const Event& event) { return event.state_; }
  /// An event that takes over one reference.
  Event adopt() { return Event(this); }
  /// An event with a reference of its own.
  Event share() {
    references_.fetch_add(1, std::memory_order_relaxed);
    return adopt();
  }
  /// These two only before another thread knows of it.
  void start_with_origin(std::shared_ptr<const Origin> origin) { origin_ = std::move(origin); }
  void start_with_references(std::uint32_t count) {
    references_.store(count, std::memory_order_relaxed);
  }
  void release() {
    if (references_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
  }

  bool done() const { return listeners_.load(std::memory_order_acquire) == closed(); }
  /// Once it is done. This counts as seeing a failure.
  const Status& see() const {
    if (!status_.ok()) seen_.store(true, std::memory_order_relaxed);
    return status_;
  }
  const std::shared_ptr<const Origin>& origin() const { return origin_; }

  /// Called once, under an `Agenda`, by the holder of a reference.
  void complete(Status status) noexcept;
  /// Puts `action` on the agenda of the thread that completes the event or, if it is done, of this.
  void listen(Action* action) noexcept;
  /// Says whether the event is done.
  bool wait_until(Clock::time_point deadline);

  virtual void cancel() {}
  virtual Event source_free();
  /// Whether a dependant may queue right behind this event's work, as `follow` describes it.
  virtual bool can_lead(Follow& /*follow*/) { return false; }
  virtual Lineage lineage() const { return {}; }
  /// Whether it is of an urgent transfer, so small that its waiter would be late for other work.
  virtual bool is_pressing() const { return false; }
  /// Whether it is sure to complete with no callback's help.
  virtual bool is_under_way() { return false; }

 private:
  /// Stands in for the listeners once the event is done.
  Action* closed() const { return reinterpret_cast<Action*>(const_cast<EventState*>(this)); }

  std::atomic<std::uint32_t> references_ = 1;
  std::atomic<std::uint32_t> sleepers_ = 0;
  std::atomic<Action*> listeners_ = nullptr;
  mutable std::atomic<bool> seen_ = false;
  Status status_;
  std::shared_ptr<const Origin> origin_;
};

/// The status of an event that is done. This counts as seeing a failure.
const Status& status_of(const Event& event);

/// That of all the events together, or of as many of the last as a trace can usefully show. Null
/// also if there is no memory for it.
Lineage lineage_of(std::span<const Event> events) noexcept;

/// An event that has already failed. With no memory left for one, it is a shared event that has
/// failed as `out_of_memory`, and `status` is reported at once as unseen.
Event failed_event(Status status, const std::shared_ptr<const Origin>& origin) noexcept;

/// Runs `function` once `event` is done, under an `Agenda`.
void when_done(const Event& event, std::function<void(const Status&)> function,
               Action::Kind kind = Action::Kind::internal);

}  // namespace ferry::runtime
