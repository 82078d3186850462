#pragma once

// Benchmarks of the scheduler under load. Each verifies what it moved, as `run_bench` does.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/bench/machine.h"
#include "harness/bench/result.h"

namespace ferry::harness {

struct Figure {
  std::string_view key;      ///< In JSON.
  std::string_view heading;  ///< In a table.
  double value = 0;
  bool whole = false;
};

struct LoadResult : Outcome {
  std::vector<Figure> figures{};
};

/// The latency of a 4 KiB copy of priority 1 behind `bulk_bytes` of queued copies, on each route.
std::vector<LoadResult> run_urgent(const std::vector<Route>& routes, std::int64_t bulk_bytes,
                                   const Machine& machine, Seconds budget);
/// The rate of independent 4 KiB copies from 1, 2, 4 and 8 submitting threads, on each route.
std::vector<LoadResult> run_rate(const std::vector<Route>& routes, std::int64_t requests,
                                 const Machine& machine, Seconds budget);

}  // namespace ferry::harness
