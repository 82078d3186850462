#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "ferry/detail/inline_vector.h"
#include "kernels/host/block.h"
#include "kernels/host/transpose.h"

namespace ferry::host {

/// What becomes of a tile's bytes.
enum class Sink : std::uint8_t {
  store,   ///< They go straight to the destination.
  stream,  ///< They are staged in the first-level cache, and leave it as whole lines.
  reduce,  ///< They are staged, and combined as contiguous runs.
};

/// How a block is cut into tiles. A tile is a box: its rows are the axes that run on in the
/// destination, and its columns further ones, those that are nearest in the source. Each column of
/// a tile is one run in the destination. Only the last axis of each kind may be cut.
struct Tiling {
  /// The most columns, and the most rows that need an offset of their own.
  static constexpr std::int64_t kMaxSide = 640;

  struct Cut {
    std::int64_t size = 1;   ///< Of every tile but the last.
    std::int64_t count = 1;  ///< The last tile takes what is left, which may be more than `size`.
  };

  /// With no kernel, tiles go through a `Shuffle`.
  Transposer transposer{};
  /// For a shuffle: the axes before this make an item, and this many items make a cell.
  std::size_t first_row_axis = 0;
  std::int64_t cell_items = 1;
  /// One past the last axis of the rows.
  std::size_t end_row_axis = 1;
  detail::InlineVector<std::size_t, kMaxLoops> column_axes{};
  /// How many of those step evenly through the source, as a transposer needs.
  std::size_t even_column_axes = 0;
  /// For each axis.
  detail::InlineVector<Cut, kMaxLoops> cuts{};
};

/// The axis that steps least through the source, but for those that stand still; or 0.
std::size_t nearest_source_axis(std::span<const Axis> axes);

/// How to tile a simplified block whose nearest source axis runs forward, if tiles would pay.
std::optional<Tiling> plan_tiles(const Block& block, Sink sink);

}  // namespace ferry::host
