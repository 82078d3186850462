#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "harness/support/timing.h"

namespace ferry::harness {

/// What came of one benchmark on one route, figures aside.
struct Outcome {
  std::string name{};
  std::string route{};
  /// Why it did not run. If set, there are no figures.
  std::optional<std::string> skipped{};
  /// How the plugin describes the device, if the route has one.
  std::optional<std::string> device{};
  /// Why it failed or what was wrong. After a failure, some figures are missing.
  std::optional<std::string> error{};
};

/// Of one case of a workload.
struct Result : Outcome {
  std::string group{};
  std::int64_t bytes = 0;
  std::optional<Timing> timing{};
  std::uint64_t commands = 0;
  std::optional<Microseconds> ceiling{};
  std::optional<Microseconds> driver{};
  std::optional<Microseconds> latency{};
};

}  // namespace ferry::harness
