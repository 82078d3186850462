#pragma once

#include "runtime/engine/core.h"

namespace ferry::runtime {

/// Submits a transfer whose `late` is set: once its preconditions are done, the numbers are copied
/// to the host, and the range that they select goes as an ordinary transfer. Throws `Error` to
/// refuse.
Event submit_late(Core& core, const Transfer& transfer);

}  // namespace ferry::runtime
