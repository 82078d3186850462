#pragma once

// std::atomic::wait has no timeout, and spins before it sleeps.

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <climits>
#include <cstdint>
#include <ctime>

namespace ferry::runtime {

using Clock = std::chrono::steady_clock;

/// Sleeps while `word` holds `value`, at most until `deadline`. It may also return early.
inline void sleep_while(std::atomic<std::uint32_t>& word, std::uint32_t value,
                        Clock::time_point deadline = Clock::time_point::max()) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(deadline);
  const timespec until{.tv_sec = seconds.time_since_epoch().count(),
                       .tv_nsec = std::chrono::nanoseconds(deadline - seconds).count()};
  syscall(SYS_futex, &word, FUTEX_WAIT_BITSET_PRIVATE, value,
          deadline == Clock::time_point::max() ? nullptr : &until, nullptr, FUTEX_BITSET_MATCH_ANY);
}

inline void wake_sleepers(std::atomic<std::uint32_t>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr, nullptr, 0);
}

}  // namespace ferry::runtime
