#pragma once

#include <cstdint>

namespace ferry::harness {

/// splitmix64, the generator that the workload format prescribes.
class Random {
 public:
  explicit Random(std::uint64_t state = 1) : state_(state) {}

  std::uint64_t next() {
    std::uint64_t bits = state_ += kStep;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }
  std::int64_t below(std::int64_t bound) {
    return static_cast<std::int64_t>(next() % static_cast<std::uint64_t>(bound));
  }
  /// Jumps over `count` numbers, so that threads can each make a part of one sequence.
  void skip(std::int64_t count) { state_ += static_cast<std::uint64_t>(count) * kStep; }

 private:
  static constexpr std::uint64_t kStep = 0x9e3779b97f4a7c15;

  std::uint64_t state_;
};

}  // namespace ferry::harness
