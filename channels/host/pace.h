#pragma once

// What the host channel learns from the clock. Threads may race here: that costs no more than a
// worse guess.

#include <atomic>
#include <chrono>
#include <cstdint>

#include "kernels/host/sharing.h"

namespace ferry::host {

/// Gives up a way of running tasks for a while, once it has failed several times in a row.
class Pace {
 public:
  /// Whether the next task should go that way.
  bool admits() {
    const std::int64_t streak = streak_.load(std::memory_order_relaxed);
    if (streak < 0) streak_.store(streak + 1, std::memory_order_relaxed);
    return streak >= 0;
  }

  /// Takes the outcome of one that did.
  void note(bool failed) {
    const std::int64_t before = streak_.load(std::memory_order_relaxed);
    const std::int64_t streak = failed ? before + 1 : 0;
    if (streak == before) return;
    streak_.store(streak < kSharing.setbacks ? streak : -kSharing.tasks_turned_away,
                  std::memory_order_relaxed);
  }

 private:
  /// Failures in a row; or, below zero, how many tasks are still to be turned away.
  std::atomic<std::int64_t> streak_{0};
};

/// Tells when one core has run so many tasks short-handed, one soon after another, that waking
/// workers for the next ones would pay.
class Demand {
 public:
  bool note(std::size_t place, std::chrono::steady_clock::time_point now) {
    constexpr auto kRelaxed = std::memory_order_relaxed;
    const bool follows =
        place == place_.load(kRelaxed) &&
        now - last_.load(kRelaxed) < std::chrono::nanoseconds(kSharing.demand_gap_ns);
    const std::int64_t streak = follows ? streak_.load(kRelaxed) + 1 : 1;
    place_.store(place, kRelaxed);
    last_.store(now, kRelaxed);
    streak_.store(streak % kSharing.demand_streak, kRelaxed);
    return streak == kSharing.demand_streak;
  }

 private:
  std::atomic<std::size_t> place_{0};
  std::atomic<std::chrono::steady_clock::time_point> last_{};
  std::atomic<std::int64_t> streak_{0};
};

}  // namespace ferry::host
