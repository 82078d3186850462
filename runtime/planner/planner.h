#pragma once

#include <memory>

#include "runtime/planner/plan.h"
#include "runtime/planner/request.h"
#include "runtime/planner/strand.h"

namespace ferry::runtime {

/// Pure: it starts no thread, and touches no data and no device. Throws `Error` to refuse.
/// `merged`, if given, gets the transfer's own strands as they were before routing.
std::shared_ptr<const Plan> make_plan(const Request& request, const Catalog& catalog,
                                      Strands* merged = nullptr);

/// `Plan::diagnosis` in the domain's order. For a sparse domain that takes a box for each row, so
/// it is made only when it is needed.
Leg in_domain_order(Leg diagnosis);

}  // namespace ferry::runtime
