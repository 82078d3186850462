#pragma once

#include "kernels/host/block.h"
#include "kernels/host/mover.h"

namespace ferry::host {

/// Moves a portion of a simplified block by tiles, and returns true; or finds that tiles would not
/// pay, whatever the portion, and moves nothing.
bool move_by_tiles(const Block& block, Portion portion, Mover& mover);

}  // namespace ferry::host
