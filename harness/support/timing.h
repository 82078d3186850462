#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <vector>

namespace ferry::harness {

using Seconds = std::chrono::duration<double>;
using Microseconds = std::chrono::duration<double, std::micro>;

struct Timing {
  Microseconds first{};
  Microseconds median{};  ///< Of the repeats after the first call.
  Microseconds lower_quartile{};
  Microseconds upper_quartile{};
  std::size_t repeats = 0;
};

template <class Work>
Microseconds elapsed(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::steady_clock::now() - start;
}

/// Calls `sample`, which returns its own time, once and then until `budget` is spent: three times
/// at least, or just once if there is no budget or a call takes seconds.
template <class Sample>
Timing repeat(Seconds budget, const Sample& sample) {
  constexpr std::size_t kMostRepeats = 20'000;
  constexpr Seconds kSlow{2};
  const Microseconds first = sample();
  const std::size_t fewest = budget > Seconds::zero() && first < kSlow ? 3 : 1;
  std::vector<Microseconds> times;
  for (Seconds spent{}; times.size() < fewest || (spent < budget && times.size() < kMostRepeats);) {
    spent += times.emplace_back(sample());
  }
  std::sort(times.begin(), times.end());
  return {.first = first,
          .median = times[times.size() / 2],
          .lower_quartile = times[times.size() / 4],
          .upper_quartile = times[times.size() - 1 - times.size() / 4],
          .repeats = times.size()};
}

template <class Work>
Microseconds median_time(Seconds budget, const Work& work) {
  return repeat(budget, [&] { return elapsed(work); }).median;
}

}  // namespace ferry::harness
