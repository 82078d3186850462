#pragma once

#include <algorithm>
#include <atomic>
#include <span>

#include "runtime/events/event_state.h"

namespace ferry::runtime {

/// Whether `event` has already succeeded, so that nothing needs to wait for it.
inline bool succeeded(const Event& event) {
  const EventState* state = EventState::of(event);
  return state == nullptr || (state->done() && state->see().ok());
}

/// Waits for a list of events on behalf of an owner. It waits for all even if one fails: whoever
/// sees the owner complete may then free what any of them used.
class Preconditions {
 public:
  class Owner {
   public:
    /// Called once, with the first event of the list that failed, or else with a default one.
    virtual void on_preconditions(Event failure) noexcept = 0;

   protected:
    ~Owner() = default;
  };

  /// Sets aside what `await` needs for this many events that have not `succeeded`. One is free.
  void reserve(std::size_t count) { edges_.reserve(count); }
  static std::size_t count_to_await(std::span<const Event> events) {
    return events.size() - static_cast<std::size_t>(std::ranges::count_if(events, succeeded));
  }

  /// Needs an `Agenda`. The owner must live until it is called, and only then may await again.
  void await(std::span<const Event> events, Owner& owner) noexcept {
    owner_ = &owner;
    for (const Event& event : events) {
      if (!succeeded(event)) edges_.push_back({this, event});
    }
    // One more edge, which has already succeeded, stands for the case that all did meanwhile.
    if (edges_.empty()) edges_.push_back({this, Event()});
    pending_.store(edges_.size(), std::memory_order_relaxed);
    for (Edge& edge : std::span(edges_)) {
      EventState* state = EventState::of(edge.event);
      state != nullptr ? state->listen(&edge) : Agenda::add(&edge);
    }
  }

 private:
  struct Edge final : Action {
    Edge(Preconditions* all, Event awaited) : list(all), event(std::move(awaited)) {}
    void run() noexcept override { list->arrive(); }

    Preconditions* list;
    Event event;
  };

  void arrive() {
    if (pending_.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
    Event first_failure;
    for (const Edge& edge : edges_) {
      if (!succeeded(edge.event) && succeeded(first_failure)) first_failure = edge.event;
    }
    // Letting go here keeps a finished chain from holding on to all of its links.
    edges_.clear();
    owner_->on_preconditions(std::move(first_failure));
  }

  Owner* owner_ = nullptr;
  std::atomic<std::size_t> pending_ = 0;
  detail::InlineVector<Edge, 1> edges_;
};

}  // namespace ferry::runtime
