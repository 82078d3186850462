#pragma once

#include "ferry/detail/inline_vector.h"
#include "kernels/host/block.h"

namespace ferry::host {

/// A portion of a transpose that the caches hold, as a few blocks which are not simplified. They
/// meet other portions in few places of the destination, since cores fight over the lines there.
/// Empty, whatever the portion, if the block has no such cut.
detail::InlineVector<Block, 3> slabs_of(const Block& block, Portion portion);
/// How many threads, in a range that includes both its ends, are quickest on a cached block of this
/// effort. More have thinner slabs, which meet in more places.
std::int64_t quickest_threads(const Block& block, double effort, Range threads);

}  // namespace ferry::host
