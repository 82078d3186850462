#pragma once

#include <atomic>
#include <thread>

namespace ferry::detail {

/// Tells the core that this thread is only polling.
inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#endif
}

/// For a few instructions' work. Unlocking is a plain store, where a mutex needs an atomic.
class SpinLock {
 public:
  bool try_lock() {
    return !held_.load(std::memory_order_relaxed) &&
           !held_.exchange(true, std::memory_order_acquire);
  }
  void lock() {
    constexpr int kSpinsBeforeYielding = 64;
    for (int spins = 0; !try_lock(); ++spins) {
      spins < kSpinsBeforeYielding ? relax() : std::this_thread::yield();
    }
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_ = false;
};

}  // namespace ferry::detail
