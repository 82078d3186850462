#pragma once

// What the host channel learns from the clock. Threads may race here: that costs no more than a
// worse guess.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>

#include "kernels/host/sharing.h"

namespace ferry::host {

inline constexpr auto kRelaxed = std::memory_order_relaxed;

/// Gives up a way of running tasks for a while, once it has failed several times in a row.
class Pace {
 public:
  /// Whether the next task should go that way.
  bool admits() {
    const std::int64_t streak = streak_.load(kRelaxed);
    if (streak < 0) streak_.store(streak + 1, kRelaxed);
    return streak >= 0;
  }

  /// Takes the outcome of one that did.
  void note(bool failed) {
    const std::int64_t before = streak_.load(kRelaxed);
    const std::int64_t streak = failed ? before + 1 : 0;
    if (streak == before) return;
    streak_.store(streak < kSharing.setbacks ? streak : -kSharing.tasks_turned_away, kRelaxed);
  }

 private:
  /// Failures in a row; or, below zero, how many tasks are still to be turned away.
  std::atomic<std::int64_t> streak_{0};
};

/// What help must save, to pay for handing over. That depends on where the workers are: between two
/// dies it takes thrice as long, and a virtual machine's cores move.
class Distance {
 public:
  double least_saving() const { return saving_.load(kRelaxed); }

  /// Takes the time that a worker took to answer a call. Some are held up, so the least of a few
  /// counts.
  void note_answer(std::chrono::nanoseconds time) {
    const std::int64_t answers = answers_.load(kRelaxed) + 1;
    const auto least = answers <= 1 ? time : std::min(time, least_.load(kRelaxed));
    least_.store(least, kRelaxed);
    answers_.store(answers < kSharing.answers_in_window ? answers : 0, kRelaxed);
    if (answers < kSharing.answers_in_window) return;
    const double saving = kSharing.saving_per_answer * double(least.count());
    saving_.store(std::clamp(saving, kSharing.least_saving, kSharing.at_once / 2), kRelaxed);
    trusted_for_.store(kSharing.distance_lasts, kRelaxed);
  }

  /// Takes the time of a task that ran alone. Such tasks say nothing of the workers, so in the end
  /// those are tried anew; and at once, for a long while, if tasks take longer than their
  /// estimates.
  void note_alone(std::chrono::nanoseconds time) {
    const std::int64_t left = trusted_for_.load(kRelaxed);
    if (left == 0) return;
    const bool regrets = double(time.count()) > 2 * least_saving();
    const std::int64_t regretted = regrets ? regretted_.load(kRelaxed) + 1 : 0;
    const bool is_wrong = regretted == kSharing.answers_in_window;
    regretted_.store(is_wrong ? 0 : regretted, kRelaxed);
    trusted_for_.store(is_wrong ? 0 : left - 1, kRelaxed);
    if (is_wrong) answers_.store(-kSharing.distance_lasts, kRelaxed);
    if (is_wrong || left == 1) saving_.store(kSharing.least_saving, kRelaxed);
  }

 private:
  std::atomic<double> saving_{kSharing.least_saving};
  std::atomic<std::int64_t> trusted_for_{0};
  std::atomic<std::int64_t> regretted_{0};
  /// Of this window; or, below zero, how many are still to be ignored.
  std::atomic<std::int64_t> answers_{0};
  std::atomic<std::chrono::nanoseconds> least_{};
};

/// Tells when one core has run so many tasks short-handed, one soon after another, that waking
/// workers for the next ones would pay.
class Demand {
 public:
  bool note(std::size_t place, std::chrono::steady_clock::time_point now) {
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
