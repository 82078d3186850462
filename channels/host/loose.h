#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace ferry::host {

/// An integer that costs no more than a plain one, and whose races are no error.
class Loose {
 public:
  Loose(std::int64_t value) : value_(value) {}
  operator std::int64_t() const { return value_.load(std::memory_order_relaxed); }
  Loose& operator=(std::int64_t value) {
    value_.store(value, std::memory_order_relaxed);
    return *this;
  }

 private:
  std::atomic<std::int64_t> value_;
};

/// Times, as a `Loose` holds them.
inline std::int64_t in_ns(std::chrono::nanoseconds time) { return time.count(); }
inline std::int64_t in_ns(std::chrono::steady_clock::time_point time) {
  return in_ns(time.time_since_epoch());
}

}  // namespace ferry::host
