#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include "kernels/host/tuning.h"

namespace ferry::host {

/// A task of a few hundred KiB is quickest on its submitter's thread while its data is cached, but
/// a flood of cold ones needs every core. Only the clock can tell them apart. Threads may race
/// here: that costs no more than a worse guess.
class Pace {
 public:
  /// Whether the next such task should run on its submitter's thread.
  bool admits() {
    const std::int64_t streak = streak_.load(std::memory_order_relaxed);
    if (streak < 0) streak_.store(streak + 1, std::memory_order_relaxed);
    return streak >= 0;
  }

  /// Takes the time of one that did.
  void note(std::chrono::nanoseconds time) {
    const std::int64_t before = streak_.load(std::memory_order_relaxed);
    const std::int64_t streak = time.count() >= kTuning.cold_ns ? before + 1 : 0;
    if (streak == before) return;
    streak_.store(streak < kTuning.cold_streak ? streak : -kTuning.cold_tasks,
                  std::memory_order_relaxed);
  }

 private:
  /// Slow tasks in a row; or, below zero, how many are still to be turned away.
  std::atomic<std::int64_t> streak_{0};
};

}  // namespace ferry::host
