#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <span>
#include <utility>

#include "ferry/detail/inline_vector.h"
#include "ferry/status.h"

namespace ferry {

namespace runtime {
class EventState;
}

/// Completes exactly once, with a status. Cheap to copy, thread-safe, and may outlive its engine.
/// A failure that is never seen by `wait`, `poll`, a callback or a dependant goes to
/// `EngineOptions::on_unseen_failure`.
class Event {
 public:
  /// An event that has already succeeded.
  Event() = default;
  Event(const Event& other) noexcept;
  Event(Event&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}
  Event& operator=(Event other) noexcept {
    std::swap(state_, other.state_);
    return *this;
  }
  ~Event() {
    if (state_ != nullptr) release();
  }

  /// Completes when all `events` have, with the first failure among them if there is one.
  static Event merge(std::span<const Event> events);
  static Event merge(std::initializer_list<Event> events) {
    return merge(std::span(events.begin(), events.size()));
  }

  /// Whether it has completed. This does not count as seeing a failure.
  bool done() const;
  /// The status, or nothing if it has not completed.
  [[nodiscard]] std::optional<Status> poll() const;
  /// Blocks until it completes. Meanwhile the thread moves data, and may run callbacks.
  [[nodiscard]] Status wait() const;
  /// Like `wait`, but gives nothing if `timeout` passes first.
  [[nodiscard]] std::optional<Status> wait_for(std::chrono::nanoseconds timeout) const;
  /// Calls `callback` once, on success or failure, under no lock. It may submit work, and wait
  /// for transfers, but should not wait for what only another callback will do.
  /// If the event has completed, this thread runs it: at once, or after the callback it is in.
  void then(std::function<void(const Status&)> callback) const;
  /// Like `then`, but the thread that completes the event runs it, ahead of the other callbacks and
  /// whatever `EngineOptions::run_callback` says. It must be brief, and must not wait.
  void then_at_once(std::function<void(const Status&)> callback) const;

  /// Asks a transfer to stop. One that has not started fails as `cancelled`, even if its
  /// preconditions never complete; one that has started may still succeed.
  void cancel() const;
  /// Succeeds when a transfer has stopped reading its source and indices, whether or not the
  /// transfer does: with this event at the latest, and earlier where the data is staged.
  Event source_free() const;

 private:
  friend class runtime::EventState;

  explicit Event(runtime::EventState* adopted) : state_(adopted) {}
  void release() noexcept;

  runtime::EventState* state_ = nullptr;
};

/// A list of preconditions: `{a, b}`, or a `std::vector<Event>`.
using Events = detail::InlineVector<Event, 2>;

/// An event that the caller completes. Dropped untriggered, it fails as `cancelled`.
class UserEvent {
 public:
  UserEvent();
  UserEvent(UserEvent&&) noexcept = default;
  UserEvent& operator=(UserEvent&& other) noexcept;
  ~UserEvent();

  /// What others wait for.
  const Event& event() const { return event_; }
  operator const Event&() const { return event_; }

  /// Completes the event with `status`. Throws `Error` if it was triggered before.
  void trigger(Status status = {});
  /// The same, with a `user_error`.
  void fail(std::string message) { trigger({Code::user_error, std::move(message)}); }

 private:
  Event event_;
};

}  // namespace ferry
