#pragma once

#include "runtime/engine/core.h"

namespace ferry::runtime {

/// Whether a transfer names no data, which it may do if it has an `arrival`.
bool only_announces(const Transfer& transfer);

/// The event of a transfer with an `arrival`: it stands for `transfer`, but completes only once
/// that has been announced.
Event announced(Core& core, const Event& transfer, const Arrival& arrival);

}  // namespace ferry::runtime
