#pragma once

#include <span>
#include <string>

#include "harness/bench/result.h"

namespace ferry::harness {

/// For each route, a table of its cases and the geometric means of its groups.
std::string bench_text(std::span<const Result> results);
/// One array, with an object for each result.
std::string bench_json(std::span<const Result> results);

}  // namespace ferry::harness
