#include "kernels/host/watch.h"

#include <algorithm>
#include <array>

#include "kernels/host/copy.h"

namespace ferry::host {
namespace {

double measure_slowness() {
  constexpr std::int64_t kBytes = 64 << 10;
  constexpr int kTries = 6;
  // Not allocated, since that could fail a transfer.
  alignas(kLine) static std::array<std::array<std::byte, kBytes>, 2> halves;
  auto least = std::chrono::nanoseconds::max();
  for (int i = 0; i < kTries; ++i) {
    const auto start = std::chrono::steady_clock::now();
    copy_cached({halves[i % 2].data(), halves[1 - i % 2].data(), kBytes});
    least = std::min<std::chrono::nanoseconds>(least, std::chrono::steady_clock::now() - start);
  }
  const double line_ns = double(least.count()) * kLine / kBytes;
  return std::clamp(line_ns / kTuning.near_line_ns, 1.0, kTuning.most_slowness);
}

}  // namespace

double cache_slowness() {
  static const double slowness = measure_slowness();
  return slowness;
}

}  // namespace ferry::host
