#pragma once

#include <vector>

#include "harness/bench/load.h"

namespace ferry::harness {

/// What comes before any byte moves, at ranks 1 to 4: starting an engine with no GPU, planning a
/// shape never seen before, and analysing and planning a sparse domain.
std::vector<LoadResult> run_planning(const Machine& machine, Seconds budget);

}  // namespace ferry::harness
