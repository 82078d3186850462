#pragma once

// What the host channel learns from the clock. Threads may race here: that costs no more than a
// worse guess.

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstdint>

#include "channels/host/loose.h"
#include "kernels/host/sharing.h"
#include "kernels/host/tuning.h"

namespace ferry::host {

/// Gives up a way of running tasks for a while, once it has failed several times in a row.
class Pace {
 public:
  /// Whether the next task should go that way.
  bool admits() {
    const std::int64_t streak = streak_;
    if (streak < 0) streak_ = streak + 1;
    return streak >= 0;
  }

  /// Takes the outcome of one that did.
  void note(bool failed) {
    const std::int64_t before = streak_;
    const std::int64_t streak = failed ? before + 1 : 0;
    if (streak == before) return;
    streak_ = streak < kSharing.setbacks ? streak : -kSharing.tasks_turned_away;
  }

 private:
  /// Failures in a row; or, below zero, how many tasks are still to be turned away.
  Loose streak_ = 0;
};

/// Help is `partial` if some of the workers that were wanted did no part.
enum class Help : std::uint8_t { none, partial, whole };

/// Finds out whether help pays for a small task that comes again and again. That depends on where
/// the workers are and on the lines that they fight over, so both ways are timed now and then.
class alignas(kLine) Trial {
 public:
  bool goes_alone() const {
    const std::int64_t runs = runs_;
    return runs < 2 * kSharing.trial_runs ? runs >= kSharing.trial_runs : alone_ < helped_;
  }

  /// The first runs of each way find their data in the wrong caches, so the least time counts.
  /// A team that is still waking would lose every trial, and then be left to fall asleep again.
  void note(Help help, std::chrono::nanoseconds time) {
    const std::int64_t runs = runs_;
    if (runs < kSharing.trial_runs && help != Help::whole) return;
    if (runs >= kSharing.runs_between_trials) return restart();
    Loose& least = help == Help::none ? alone_ : helped_;
    if (runs < 2 * kSharing.trial_runs) least = std::min<std::int64_t>(least, time.count());
    runs_ = runs + 1;
  }

 private:
  friend class Trials;

  void restart() {
    runs_ = 0;
    helped_ = INT64_MAX;
    alone_ = INT64_MAX;
  }

  Loose key_ = 0;
  Loose runs_ = 0;
  Loose helped_ = INT64_MAX;
  Loose alone_ = INT64_MAX;
};

/// The trials of the last few kinds of task, which are told apart by their efforts.
class Trials {
 public:
  Trial& of(double effort) {
    constexpr std::uint64_t kScrambler = 0x9e3779b97f4a7c15;
    const auto key = std::bit_cast<std::int64_t>(effort);
    Trial& trial = trials_[key * kScrambler >> (64 - kBits)];
    if (trial.key_ != key) {
      trial.key_ = key;
      trial.restart();
    }
    return trial;
  }

 private:
  static constexpr int kBits = 5;

  std::array<Trial, 1 << kBits> trials_;
};

/// Tells when one core has run so many tasks short-handed, one soon after another, that waking
/// workers for the next ones would pay.
class Demand {
 public:
  bool note(std::size_t place, std::chrono::steady_clock::time_point time) {
    const std::int64_t now = in_ns(time);
    const auto here = static_cast<std::int64_t>(place);
    const bool follows = here == place_ && now - last_ < kSharing.demand_gap_ns;
    const std::int64_t streak = follows ? streak_ + 1 : 1;
    place_ = here;
    last_ = now;
    streak_ = streak % kSharing.demand_streak;
    return streak == kSharing.demand_streak;
  }

 private:
  Loose place_ = 0;
  Loose last_ = 0;
  Loose streak_ = 0;
};

}  // namespace ferry::host
