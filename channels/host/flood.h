#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "channels/host/job.h"
#include "channels/host/loose.h"
#include "kernels/host/sharing.h"

namespace ferry::host {

/// Watches one core's small tasks. Each is quickest inside its submit, but a flood of cold ones
/// then runs at one core's memory latency, where the workers could overlap many. Whether the
/// submitter waits for each cannot be seen from here, so this tries the workers, and keeps to them
/// while tasks then come faster. Threads may race here: that costs no more than a worse guess.
class alignas(kApart) Flood {
 public:
  /// Whether tasks are going to the workers.
  bool diverts() const { return pace_here_ != 0; }

  /// Counts a task that runs here, and says whether to time it for `note`.
  bool samples() {
    left_ = left_ - 1;
    return left_ <= 0;
  }

  void note(Clock::time_point start, Clock::time_point end) {
    const std::int64_t task = in_ns(end - start);
    const std::int64_t pace = (in_ns(end) - last_) / kSharing.flood_window;
    last_ = in_ns(end);
    left_ = kSharing.flood_window;
    streak_ = task >= kSharing.least_diverted_ns && 3 * task >= pace ? streak_ + 1 : 0;
    if (streak_ < kSharing.setbacks) return;
    pace_here_ = std::clamp<std::int64_t>(pace, 1, 2 * task);
    credit_ = kSharing.flood_trial_ns;
    diverted_ = 0;
  }

  /// Says whether a task that comes at this time goes to the workers too.
  bool keeps_diverting(Clock::time_point now) {
    const std::int64_t gained = pace_here_ - (in_ns(now) - last_);
    last_ = in_ns(now);
    credit_ = std::min(credit_ + gained, kSharing.flood_trial_ns);
    diverted_ = diverted_ + 1;
    if (credit_ >= 0) return true;
    // Each trial that fails puts the next off for twice as long.
    const bool paid = diverted_ * pace_here_ >= 4 * kSharing.flood_trial_ns;
    rest_ = std::clamp(paid ? 0 : 2 * rest_, kSharing.flood_window, kSharing.most_flood_rest);
    left_ = std::int64_t{rest_};
    pace_here_ = 0;
    streak_ = 0;
    return false;
  }

 private:
  Loose last_ = 0;                      ///< The last time that it was given.
  Loose left_ = kSharing.flood_window;  ///< Tasks until the next sample.
  Loose streak_ = 0;                    ///< Slow samples in a row.
  Loose rest_ = 0;                      ///< Tasks from the end of the last trial to a sample.
  /// While it diverts, the time from one task to the next before that began. Otherwise 0.
  Loose pace_here_ = 0;
  Loose credit_ = 0;  ///< How much time the diversion may yet lose.
  Loose diverted_ = 0;
};

}  // namespace ferry::host
