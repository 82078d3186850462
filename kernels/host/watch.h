#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <utility>

#include "kernels/host/shapes.h"

namespace ferry::host {

/// How many times longer the cores' own caches take than `Tuning` reckons: 3 on a Xeon. The first
/// call measures that.
double cache_slowness();

/// Says when a share should start to prefetch. Data that would fit the caches need not be in them.
/// Prefetching costs a quarter if it is, and gains up to four times if not, so the clock decides.
class Watch {
 public:
  /// For so many tiles of so many bytes. One that takes longer than `slow_tile` waited for memory.
  Watch(bool known_far, std::int64_t tiles, std::int64_t tile_bytes,
        std::chrono::nanoseconds slow_tile)
      : is_far_(known_far),
        lap_(divide_up(kTuning.lap_bytes, tile_bytes)),
        left_(tiles * tile_bytes >= kTuning.least_timed_bytes ? 1 : INT64_MAX),
        slow_lap_(lap_ * slow_tile) {
    if (!is_far_ && left_ == 1) slow_lap_ *= cache_slowness();
  }

  /// To be asked before each tile. Once it says yes, it always does.
  bool is_far() {
    if (is_far_ || --left_ > 0) return is_far_;
    const Clock::time_point now = Clock::now();
    is_far_ = now - std::exchange(lap_start_, now).value_or(now) > slow_lap_;
    left_ = lap_;
    return is_far_;
  }

 private:
  using Clock = std::chrono::steady_clock;

  bool is_far_;
  std::int64_t lap_;
  std::int64_t left_;
  std::chrono::duration<double, std::nano> slow_lap_;
  std::optional<Clock::time_point> lap_start_;
};

}  // namespace ferry::host
