#pragma once

#include "kernels/host/block.h"
#include "kernels/host/mover.h"

namespace ferry::host {

/// Moves a portion of a simplified block by tiles, and returns true; or finds that tiles would not
/// pay, whatever the portion, and moves nothing. If it goes `backwards`, it keeps the hardware's
/// prefetches off the portions after it, and not those before.
bool move_by_tiles(const Block& block, Portion portion, bool backwards, Mover& mover);

}  // namespace ferry::host
