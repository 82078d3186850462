#pragma once

#include <optional>

#include "kernels/host/block.h"

namespace ferry::host {

/// A portion of a transpose as a range of one axis, chosen so that cores meet in few places. For
/// all portions of one whole it gives a slab, or for none.
std::optional<Block> slab_of(const Block& block, Portion portion);

}  // namespace ferry::host
