#pragma once

#include "ferry/channel/channel.h"
#include "kernels/host/block.h"
#include "kernels/host/mover.h"

namespace ferry::host {

/// Moves a portion of a nest that runs over a list of boxes.
void move_boxes(const Nest& nest, const Points& points, const Task& task, Portion portion,
                Mover& mover);

}  // namespace ferry::host
