#pragma once

#include <vector>

#include "harness/bench/machine.h"
#include "harness/bench/peers.h"
#include "harness/bench/result.h"
#include "harness/workload/case.h"

namespace ferry::harness {

/// Times and verifies each case on each of its routes, with `budget` for the repeats of each, and
/// shows its progress on standard error. Any `InputError` comes before the first byte moves.
std::vector<Result> run_bench(const std::vector<Case>& cases, const Machine& machine,
                              const Peers& peers, Seconds budget);

}  // namespace ferry::harness
