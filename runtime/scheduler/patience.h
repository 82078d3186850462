#pragma once

#include <chrono>
#include <thread>

#include "ferry/channel/channel.h"
#include "ferry/detail/spin_lock.h"
#include "runtime/events/futex.h"

namespace ferry::runtime {

/// Tells a polling thread for how long it has found nothing to do.
class Patience {
 public:
  /// About what it costs to go to sleep and be woken again.
  static constexpr std::chrono::microseconds kWhileIdle{100};

  /// Notes the outcome of one poll, and pauses if it was fruitless.
  void note(Activity activity) {
    now_ = Clock::now();
    if (activity != Activity::idle) last_busy_ = now_;
    if (activity != Activity::spare) last_level_ = now_;
    if (activity >= Activity::worked) {
      last_worked_ = now_;
    } else if (now_ - last_yield_ > kBetweenYields && fruitless_for() > kBetweenYields) {
      // The thread that has the work may be waiting for this very core.
      std::this_thread::yield();
      last_yield_ = now_;
    } else {
      detail::relax();
    }
  }

  Clock::time_point now() const { return now_; }
  bool idle_too_long() const { return now_ - last_busy_ > kWhileIdle; }
  Clock::duration fruitless_for() const { return now_ - last_worked_; }
  /// For how long every poll has left work to spare.
  Clock::duration overloaded_for() const { return now_ - last_level_; }

 private:
  static constexpr std::chrono::microseconds kBetweenYields{20};

  Clock::time_point now_ = Clock::now();
  Clock::time_point last_busy_ = now_;
  Clock::time_point last_worked_ = now_;
  Clock::time_point last_level_ = now_;
  Clock::time_point last_yield_ = now_;
};

}  // namespace ferry::runtime
