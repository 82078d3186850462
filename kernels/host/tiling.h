#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "ferry/detail/inline_vector.h"
#include "kernels/host/block.h"

namespace ferry::host {

/// How tiles cut one axis.
struct Cut {
  std::int64_t size = 1;  ///< Of every tile but the last.
  std::int64_t count = 1;
  std::int64_t last = 1;  ///< What is left, which may be more than `size`.

  std::int64_t least() const { return std::min(size, last); }
  std::int64_t most() const { return std::max(size, last); }
  std::int64_t extent_of(std::int64_t tile) const { return tile + 1 < count ? size : last; }
};
using Cuts = detail::InlineVector<Cut, kMaxLoops>;

/// The numbers of some axes.
using Order = detail::InlineVector<std::uint8_t, kMaxLoops>;

/// The axes that move in the source, nearest first.
Order source_order(std::span<const Axis> axes);

/// Whether the destination's order would come back to the same source lines again and again.
bool transposes(const Block& block);

/// Cuts a simplified block into boxes of about this form. At most two axes have a last tile of
/// another size than the rest.
Cuts cut_into_tiles(const Block& block, TileForm form);

}  // namespace ferry::host
