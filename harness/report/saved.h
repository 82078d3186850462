#pragma once

// Results as JSON. Later releases must keep reading what this one writes; see docs/results.md.

#include <span>
#include <string>
#include <vector>

#include "harness/bench/load.h"

namespace ferry::harness {

/// One array, with an object for each result on a line of its own.
std::string bench_json(std::span<const Result> results);
std::string load_json(std::span<const LoadResult> results);

/// Reads what `bench_json` wrote, passing over keys that it does not know. Throws `InputError`.
std::vector<Result> read_results(const std::string& path);

}  // namespace ferry::harness
