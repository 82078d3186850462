#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/host/block.h"
#include "kernels/host/cell_plan.h"
#include "kernels/host/conveyor.h"
#include "kernels/host/lattice.h"
#include "kernels/host/plan_cache.h"
#include "kernels/host/tiling.h"

namespace ferry::host {

/// Where a kernel puts a tile.
enum class Sink : std::uint8_t {
  destination,
  belt,     ///< A stage, which is streamed out.
  stage,    ///< A stage, which is reduced.
  reducer,  ///< Nowhere: its values are reduced as they lie.
};

/// What a `TilePlan` is made from. Of the block's addresses it minds only whether they start lines.
struct TileTerms {
  const Block& block;
  Sink sink;
  /// Whether the whole transfer is too large for the caches.
  bool is_far;
  /// Whether loops across the destination should start from their far end.
  bool backwards;

  Signature signature() const;
};

/// How a simplified block is cut into tiles, the way through them, and the kernel for each.
class TilePlan final : public PlanCache::Entry {
 public:
  static constexpr PlanCache::Kind kKind = PlanCache::Kind::tiles;
  using Starts = Lattice<Spot, 512>;

  explicit TilePlan(const TileTerms& terms);

  /// Takes the extents of a tile, and remakes the lists that they change.
  void fit(const TileWalk& tile);
  /// For a belt. A list lasts until another has been in use after it.
  std::span<const Run> runs() const { return runs_[newer_runs_].points(); }

  /// As asked, unless runs are too short for a belt.
  Sink sink;
  bool backwards;
  Cuts cuts;
  /// The strides as a kernel sees them, to a stage if there is one.
  Axes inside;
  /// How many axes of a stage run on in the destination.
  std::size_t run_axes = 0;
  /// And how many do over the tiles that follow, which is a *streak*.
  std::size_t streak_axes = 0;
  /// The seams that each tile of a band needs.
  std::int64_t seams = 0;
  Cell cell;
  CellLoop inner;
  /// The loops of a `TileWalk`.
  Axes grid;
  std::size_t band_axis = 0;
  /// One past the block's highest source byte.
  std::int64_t source_end = 0;
  /// The bytes in a tile if the next one is prefetched, and otherwise 0.
  std::int64_t fetched_bytes = 0;

  // For the tile last fitted.
  Counters extents;
  std::int64_t source_reach = 0;
  Starts starts;

  CellTables tables;
  Lines source_lines;
  /// For all but the first tile of a band.
  Lines later_source_lines;
  /// With a belt, only those in which runs start, and only if there are seams.
  Lines destination_lines;

 private:
  bool is_staged() const { return sink == Sink::belt || sink == Sink::stage; }
  void plan_tiles(const Block& block, std::int64_t bytes, bool fetches);
  /// Says whether tiles of about this size fit the stage and the lists.
  bool try_tiles(const Block& block, std::int64_t bytes);
  bool plan_stage(const Block& block);
  std::int64_t turns(const CellLoop& loop) const;
  double cost_as_inner(const CellLoop& loop) const;
  bool pick_inner_loop();
  void turn_loops();
  void plan_walk(const Block& block, bool fetches);
  std::int64_t streak_bytes() const;
  void list_lines(const Block& block);

  std::int64_t element_;
  Axes axes_;
  /// Those besides `inner`.
  CellLoops loops_;
  std::size_t newer_runs_ = 0;
  std::array<Lattice<Run, Belt::kMaxRuns>, 2> runs_;
};

}  // namespace ferry::host
