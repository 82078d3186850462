#pragma once

#include <span>
#include <string>

#include "harness/bench/load.h"
#include "harness/workload/sweep.h"

namespace ferry::harness {

/// For each route, a table of its cases and the geometric means of its groups.
std::string bench_text(std::span<const Result> results);
/// For each route, how near each group and size comes to the ceiling plus the latency, and the
/// worst cases with their shapes.
std::string sweep_text(std::span<const Result> results, const Sweep& sweep);
std::string load_text(std::span<const LoadResult> results);

/// One array, with an object for each result.
std::string bench_json(std::span<const Result> results);
std::string load_json(std::span<const LoadResult> results);

}  // namespace ferry::harness
