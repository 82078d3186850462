#pragma once

#include <atomic>
#include <mutex>

#include "runtime/events/event_state.h"
#include "runtime/scheduler/lane.h"

namespace ferry::runtime {

/// Counts the transfers in flight, turns away those past the limit, and knows which are still held
/// up by preconditions, so that shutdown can cancel them.
class Admission {
 public:
  /// A place in the list of transfers that are held up.
  struct Entry {
    EventState* event = nullptr;
    Entry* previous = this;
    Entry* next = this;
  };

  explicit Admission(std::size_t limit) : limit_(limit) {}

  bool closed() const { return closed_.load(); }
  /// Throws `Error` if the engine is closed or, unless `exempt`, full.
  void enter(bool exempt);
  /// Throws as `enter` would. The parts of a request that has passed this are exempt.
  void check_room() const;
  /// Needs an `Agenda`.
  void leave();
  Event room(const std::shared_ptr<const Origin>& origin);

  /// Says whether the entry was listed: after `close` it is not.
  bool list(Entry& entry);
  void unlist(Entry& entry);
  /// Turns away further transfers, cancels those listed, and completes `drained` when none is left.
  void close(const Event& drained) noexcept;

 private:
  /// Takes the first entry off the list. A default event if there is none.
  Event next_held_up();
  static void unlink(Entry& entry);
  void notify();
  [[noreturn]] void turn_away() const;
  /// Too high only by transfers that enter meanwhile.
  std::size_t in_flight() const {
    const std::size_t left = left_.load();
    return entered_.load() - left;
  }

  const std::size_t limit_;
  std::atomic<bool> closed_ = false;
  std::atomic<bool> watched_ = false;
  // Submitting threads and workers each have a line of their own.
  alignas(kCacheLine) std::atomic<std::size_t> entered_ = 0;
  std::atomic<std::size_t> seen_to_leave_ = 0;  ///< Some earlier value of `left_`.
  alignas(kCacheLine) std::atomic<std::size_t> left_ = 0;
  alignas(kCacheLine) detail::SpinLock lock_;
  Entry held_up_;
  /// Default events, unless someone is waiting for them.
  Event room_;
  Event drained_;
};

}  // namespace ferry::runtime
