#pragma once

// What the engine says of itself and of its plans. Nothing is allocated, and no byte moves.

#include <string>
#include <vector>

#include "harness/bench/machine.h"
#include "harness/workload/case.h"

namespace ferry::harness {

/// Prints the plan of each case on each of its routes. False if the engine refuses one.
bool print_plans(const std::vector<Case>& cases, const Machine& machine);
/// Prints the memories, the channels, and how a copy goes between each two memories.
void print_info(Engine& engine);

}  // namespace ferry::harness
