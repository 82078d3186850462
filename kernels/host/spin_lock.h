#pragma once

#include <hwy/cache_control.h>

#include <atomic>
#include <thread>

#include "kernels/host/tuning.h"

namespace ferry::host {

/// For sections so short that putting a waiter to sleep would cost far more than the wait.
class alignas(kLine) SpinLock {
 public:
  void lock() {
    constexpr int kSpins = 128;
    while (held_.exchange(true, std::memory_order_acquire)) {
      for (int spins = 0; held_.load(std::memory_order_relaxed);) {
        if (spins == kSpins) {
          std::this_thread::yield();  // The holder may be waiting for this core.
        } else {
          ++spins;
          hwy::Pause();
        }
      }
    }
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_{false};
};

}  // namespace ferry::host
