#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/host/block.h"
#include "kernels/host/cell_plan.h"
#include "kernels/host/conveyor.h"
#include "kernels/host/course.h"

namespace ferry::host {

/// Listed starts, and a loop from each.
struct Route {
  static constexpr std::int64_t kMaxStarts = 512;

  /// Each of the `loops` covers its part of a tile with these `extents`. The first is not listed if
  /// the route `has_inner` loop.
  Route(std::span<const CellLoop> loops, const Counters& extents, bool has_inner);
  Route() = default;

  /// Leaves no even step between starts. Given one, the hardware prefetches many steps past the end
  /// of the stores, and takes lines from the core that has the next portion: that trebles the time.
  void scramble();

  std::vector<Spot> starts{};
  /// For cells with tables.
  std::vector<Spot> entries{};
  std::int64_t extent = 1;
  Spot step{};
};

/// All that depends on the extents of a tile.
struct Itinerary {
  /// Through its cells or elements.
  Route route{};
  /// One past its highest source byte.
  std::int64_t source_reach = 0;
  /// For a staged tile: the extent of the last axis of its runs, and their length.
  std::int64_t run_items = 0;
  std::int64_t run_bytes = 0;
  /// Those runs, for a belt or else for a kernel.
  std::vector<Run> runs{};
  Route exit{};
};

}  // namespace ferry::host
