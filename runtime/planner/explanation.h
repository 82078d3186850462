#pragma once

#include <string>

#include "runtime/planner/plan.h"
#include "runtime/planner/request.h"

namespace ferry::runtime {

/// Plans a request, and says in plain words what was merged, which route and kernels were chosen
/// and what bounds the speed. Then it lists the plan. Throws `Error` to refuse.
std::string explain(const Request& request, const Catalog& catalog);

}  // namespace ferry::runtime
