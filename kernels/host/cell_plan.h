#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "ferry/detail/inline_vector.h"
#include "kernels/host/cell.h"
#include "kernels/host/course.h"
#include "kernels/host/lattice.h"
#include "kernels/host/tiling.h"

namespace ferry::host {

/// A loop over the cells of a tile. It may stand for several of the tile's axes, of which only the
/// outermost differs from tile to tile.
struct CellLoop {
  std::size_t axis = 0;    ///< That outermost axis.
  std::int64_t inner = 1;  ///< The points of the others.
  std::int64_t by = 1;     ///< How far a cell reaches.
  /// In bytes, and in entries of the tables of rows and columns.
  Spot step{};
  Spot entry_step{};
  /// The stride of its innermost axis on each side.
  Axis first{};
};
using CellLoops = detail::InlineVector<CellLoop, kMaxLoops>;

/// The tables that a `CellCourse` gives a cell.
struct CellTables {
  using Table = Lattice<std::int64_t, 1024>;

  Table rows;
  Table columns;
};

/// Finds the cheapest cell for tiles with these strides and cuts, and the loops over it in the
/// destination's order. If it is cheaper to move elements one by one, the cell has no bytes. A tile
/// that `is_staged` goes to the first-level cache, so its loads matter more than its stores.
CellLoops plan_cells(std::span<const Axis> axes, const Cuts& cuts, std::int64_t element, Cell& cell,
                     CellTables& tables, bool is_staged);
/// The loops over single elements.
CellLoops element_loops(std::span<const Axis> axes, const Cuts& cuts);

}  // namespace ferry::host
