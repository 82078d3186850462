#pragma once

// What the host channel learns from the clock. Threads may race here: that costs no more than a
// worse guess.

#include <algorithm>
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

/// What help must save, to pay for handing over. That depends on where the workers are: between two
/// dies it takes thrice as long, and a virtual machine's cores move.
class Distance {
 public:
  double least_saving() const { return saving_.load(std::memory_order_relaxed); }

  /// Takes the time that a worker took to answer a call. Some are held up, so the least of a few
  /// counts.
  void note_answer(std::chrono::nanoseconds time) {
    const std::int64_t answers = answers_.load(std::memory_order_relaxed) + 1;
    const auto least = answers == 1 ? time : std::min(time, least_.load(std::memory_order_relaxed));
    least_.store(least, std::memory_order_relaxed);
    answers_.store(answers % kSharing.answers_in_window, std::memory_order_relaxed);
    if (answers < kSharing.answers_in_window) return;
    const double saving = kSharing.saving_per_answer * double(least.count());
    saving_.store(std::clamp(saving, kSharing.least_saving, kSharing.at_once / 2),
                  std::memory_order_relaxed);
    trusted_for_.store(kSharing.distance_lasts, std::memory_order_relaxed);
  }
  /// Takes a task that ran alone. Those teach nothing, so in the end the distance is tried anew.
  void note_alone() {
    const std::int64_t left = trusted_for_.load(std::memory_order_relaxed);
    if (left > 0) trusted_for_.store(left - 1, std::memory_order_relaxed);
    if (left == 1) saving_.store(kSharing.least_saving, std::memory_order_relaxed);
  }

 private:
  std::atomic<double> saving_{kSharing.least_saving};
  std::atomic<std::int64_t> trusted_for_{0};
  std::atomic<std::int64_t> answers_{0};
  std::atomic<std::chrono::nanoseconds> least_{};
};

/// Tells when one core has run so many tasks short-handed, one soon after another, that waking
/// workers for the next ones would pay.
class Demand {
 public:
  bool note(std::size_t place, std::chrono::steady_clock::time_point now) {
    const bool follows = place == place_.load(std::memory_order_relaxed) &&
                         now - last_.load(std::memory_order_relaxed) <
                             std::chrono::nanoseconds(kSharing.demand_gap_ns);
    const std::int64_t streak = follows ? streak_.load(std::memory_order_relaxed) + 1 : 1;
    place_.store(place, std::memory_order_relaxed);
    last_.store(now, std::memory_order_relaxed);
    streak_.store(streak % kSharing.demand_streak, std::memory_order_relaxed);
    return streak == kSharing.demand_streak;
  }

 private:
  std::atomic<std::size_t> place_{0};
  std::atomic<std::chrono::steady_clock::time_point> last_{};
  std::atomic<std::int64_t> streak_{0};
};

}  // namespace ferry::host
