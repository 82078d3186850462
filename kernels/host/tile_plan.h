#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "kernels/host/block.h"
#include "kernels/host/cell_plan.h"
#include "kernels/host/itinerary.h"
#include "kernels/host/lookahead.h"
#include "kernels/host/plan_cache.h"
#include "kernels/host/tile_walk.h"
#include "kernels/host/tiling.h"

namespace ferry::host {

/// Where a kernel puts a tile.
enum class Sink : std::uint8_t {
  destination,
  belt,     ///< A stage, which is streamed out.
  stage,    ///< A stage, whose runs are then copied or reduced.
  reducer,  ///< Nowhere: its values are reduced as they lie.
};

/// What a `TilePlan` is made from. Of the block's addresses it minds only whether they start lines.
struct TileTerms {
  const Block& block;
  Sink sink;
  /// Whether the whole transfer is too large for the caches.
  bool is_far;

  Signature signature() const;
};

/// How a simplified block is cut into tiles, the way through them, and the kernel for each.
class TilePlan final : public PlanCache::Entry {
 public:
  static constexpr PlanCache::Kind kKind = PlanCache::Kind::tiles;
  static constexpr std::int64_t kMaxLead = 31;

  explicit TilePlan(const TileTerms& terms);

  /// For a tile that is the last along some of the `ragged` axes, with a bit for each.
  const Itinerary& itinerary(unsigned lasts) {
    std::optional<Itinerary>& known = itineraries_[lasts];
    return known ? *known : known.emplace(list(lasts));
  }

  /// What to prefetch for a panel.
  struct Fetches {
    Lines source{};
    /// For a panel that goes on from the one before.
    Lines later_source{};
    /// With a belt, only the lines in which runs start, and only if there are seams.
    Lines destination{};
  };
  /// For a panel whose first tile has that itinerary. Lines past its edges may be another core's.
  const Fetches& fetches(unsigned lasts) {
    std::optional<Fetches>& known = fetches_[lasts];
    return known ? *known : known.emplace(list_fetches(lasts));
  }

  /// As asked, unless runs are too short for a belt, or too crowded to be stored directly.
  Sink sink;
  Cuts cuts;
  /// The axes whose last tile is unlike the others.
  detail::InlineVector<std::size_t, 2> ragged;
  TileGrid grid;
  /// How many axes of a stage run on in the destination.
  std::size_t run_axes = 0;
  /// And how many do over the tiles that follow, which is a *streak*.
  std::size_t streak_axes = 0;
  /// The seams that each tile of a band needs.
  std::int64_t seams = 0;
  Cell cell;
  /// Null without a cell. The second is for tiles at the end of the source.
  CellKernel kernel = nullptr;
  CellKernel last_kernel = nullptr;
  /// One past the block's highest source byte.
  std::int64_t source_end = 0;
  /// Whether its data is known to lie past the caches.
  bool is_far = false;
  /// Whether it is far, yet needs no prefetching.
  bool reads_in_order = false;
  std::int64_t tile_bytes = 0;
  /// How many tiles are moved between the start of a panel's prefetching and its own first.
  std::size_t lead = 0;
  /// A tile that takes longer than this had to wait for memory.
  std::chrono::nanoseconds slow_tile{};
  CellTables tables;

 private:
  bool is_staged() const { return sink == Sink::belt || sink == Sink::stage; }
  void plan_tiles(const Block& block, TileForm form);
  void lengthen_streaks(const Block& block, TileForm form);
  /// Says whether tiles of this form fit the stage and the lists.
  bool try_tiles(const Block& block, TileForm form);
  bool plan_stage(const Block& block);
  std::int64_t turns(const CellLoop& loop) const;
  void order_loops();
  bool loses_source_lines() const;
  bool loses_destination_lines() const;
  bool has_crowded_columns() const;
  void plan_walk(const Block& block);
  /// Never without seams.
  bool has_streaks_under(std::int64_t bytes) const;
  std::chrono::nanoseconds time_of_slow_tile(std::int64_t touched) const;
  Fetches list_fetches(unsigned lasts) const;
  Axes tile_axes(unsigned lasts = 0) const;
  Itinerary list(unsigned lasts) const;

  std::int64_t element_;
  Axes axes_;
  bool reduces_;
  Start source_start_;
  Start destination_start_;
  /// The strides as a kernel sees them, to a stage if there is one.
  Axes inside_;
  /// Innermost first.
  CellLoops loops_;
  /// Whether the first is left to the kernel, and not listed.
  bool has_inner_ = false;
  /// Whether it takes long steps in the destination.
  bool leaps_ = false;
  std::array<std::optional<Itinerary>, 4> itineraries_;
  std::array<std::optional<Fetches>, 4> fetches_;
};

}  // namespace ferry::host
