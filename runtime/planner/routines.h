#pragma once

#include <memory>

#include "runtime/planner/plan.h"

namespace ferry::runtime {

/// The plan of a plugin's own step; see `Services::plan`. Pure. Throws `Error` to refuse.
std::shared_ptr<const Plan> make_plan(const Step& step, const Catalog& catalog);

}  // namespace ferry::runtime
