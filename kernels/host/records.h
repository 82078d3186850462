#pragma once

#include "ferry/channel/channel.h"
#include "kernels/host/block.h"
#include "kernels/host/mover.h"

namespace ferry::host {

/// Moves a portion of a table of unlike fields between records and arrays, in one pass.
void move_records(const Transpose& table, const Task& task, Portion portion, Mover& mover);

}  // namespace ferry::host
