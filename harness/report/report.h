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

/// A row for each result, for spreadsheets.
std::string bench_csv(std::span<const Result> results);
/// One page that needs no other file, and runs no script.
std::string bench_html(std::span<const Result> results);
/// An SVG image of the geometric means of each route's groups.
std::string headline_svg(std::span<const Result> results);

}  // namespace ferry::harness
