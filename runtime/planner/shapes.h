#pragma once

#include <span>
#include <vector>

#include "runtime/planner/strand.h"

namespace ferry::runtime {

/// Gathers strands into as few steps as it can, each of the shape that suits it.
std::vector<Step> shape(Strands strands);

}  // namespace ferry::runtime
