#include "kernels/host/tiles.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>
#include <utility>

#include "kernels/host/conveyor.h"
#include "kernels/host/copy.h"
#include "kernels/host/tile_plan.h"
#include "kernels/host/watch.h"

namespace ferry::host {
namespace {

/// Goes through a block's tiles. A kernel puts each straight into the destination; or into a stage,
/// from which it is streamed out by a belt, copied or reduced.
class TileMover {
 public:
  TileMover(const Block& block, TilePlan& plan, Mover& mover, Belt* belt, Stage* stage)
      : block_(block), plan_(plan), mover_(mover), belt_(belt), stage_(stage), conveyor_(belt) {}

  void move(Portion portion) {
    const auto [begin, end] = portion.of(plan_.grid.panels());
    const std::int64_t band = plan_.grid.band_panels();
    Watch watch(plan_.is_far, end - begin, plan_.tile_bytes, plan_.slow_tile);
    TileWalk walk(plan_.grid, begin);
    for (std::int64_t number = begin; number < end; ++number, walk.advance()) {
      const Panel panel = panel_at(walk);
      if (panel.tiles <= 0) continue;
      const bool fetches = !plan_.reads_in_order && watch.is_far();
      if (fetches) look_ahead(walk, panel, number < begin + band, number + band >= end);
      queue_panel(walk, panel, fetches ? plan_.lead : 0);
    }
    while (moved_ < queued_) move_tile(queue_[moved_++ % queue_.size()]);
    if (belt_ != nullptr) belt_->finish();
  }

 private:
  struct Tile {
    Spot corner;
    const Itinerary* itinerary;
    std::size_t first_seam;
  };

  struct Panel {
    std::int64_t tiles;
    /// For the itineraries of its tiles, and of its last.
    unsigned lasts = 0;
    unsigned final_lasts = 0;
  };

  Panel panel_at(const TileWalk& walk) const {
    Panel panel{walk.tiles(plan_.cuts)};
    for (std::size_t r = 0; r < plan_.ragged.size(); ++r) {
      const std::size_t a = plan_.ragged[r];
      const std::int64_t left = plan_.cuts[a].count - walk.digit(a);
      if (left == 1) panel.lasts |= 1U << r;
      if (left == (a == plan_.grid.panel_axis() ? panel.tiles : 1)) panel.final_lasts |= 1U << r;
    }
    return panel;
  }

  /// Tiles wait until `lead` more have joined them, so that their lines have time to come.
  void queue_panel(const TileWalk& walk, Panel panel, std::size_t lead) {
    const std::size_t along = plan_.grid.panel_axis();
    const Spot step = Spot{block_.axes[along].from, block_.axes[along].to} * plan_.cuts[along].size;
    const std::int64_t place = walk.place_in_band() * plan_.grid.panel_tiles();
    // Tiles that go on with one another's runs share their seams.
    const std::int64_t seams = along < plan_.run_axes ? 0 : plan_.seams;
    for (std::int64_t t = 0; t < panel.tiles; ++t) {
      queue_[queued_++ % queue_.size()] = {
          Spot{walk.from(), walk.to()} + step * t,
          &plan_.itinerary(t + 1 == panel.tiles ? panel.final_lasts : panel.lasts),
          static_cast<std::size_t>((place + t) * seams)};
      if (queued_ - moved_ > lead) move_tile(queue_[moved_++ % queue_.size()]);
    }
  }

  void look_ahead(const TileWalk& walk, Panel panel, bool in_first_band, bool in_last_band) {
    const TilePlan::Fetches& lines = plan_.fetches(panel.lasts);
    conveyor_.finish_lookahead();
    std::byte* const to = block_.to + walk.to();
    std::size_t count = 0;
    aheads_[count++] = {block_.from + walk.from(),
                        walk.follows() ? lines.later_source : lines.source};
    if (belt_ == nullptr) {
      aheads_[count++] = {to, lines.destination};
    } else if (plan_.seams != 0) {
      // Only the lines that no other tile of this share will finish.
      const std::size_t last = plan_.run_axes - 1;
      const std::int64_t tiles = last == plan_.grid.panel_axis() ? panel.tiles : 1;
      bool opens = true;
      bool closes = true;
      for (std::size_t a = last; a < plan_.streak_axes; ++a) {
        opens = opens && walk.digit(a) == 0;
        closes = closes && walk.digit(a) + (a == last ? tiles : 1) == plan_.cuts[a].count;
      }
      const Cut& cut = plan_.cuts[last];
      const std::int64_t bytes =
          block_.axes[last].to *
          ((tiles - 1) * cut.size + cut.extent_of(walk.digit(last) + tiles - 1));
      if (in_first_band || opens) aheads_[count++] = {to, lines.destination};
      if (in_last_band || closes) aheads_[count++] = {to + bytes - 1, lines.destination};
    }
    conveyor_.look_ahead({aheads_.data(), count}, panel.tiles * plan_.tile_bytes);
  }

  void move_tile(const Tile& tile) {
    const Spot corner = tile.corner;
    const Itinerary& itinerary = *tile.itinerary;
    std::byte* const to = block_.to + corner.to;
    const std::byte* const from = block_.from + corner.from;
    const Route& route = itinerary.route;
    if (plan_.sink == Sink::reducer) return reduce(course(to, from, block_.element, route));
    std::byte* const sink = belt_ != nullptr    ? belt_->stage()
                            : stage_ != nullptr ? stage_->data()
                                                : to;
    if (plan_.kernel == nullptr) {
      copy_course(course(sink, from, block_.element, route));
    } else {
      const bool nears_end = plan_.source_end - corner.from < itinerary.source_reach + kLine;
      (nears_end ? plan_.last_kernel : plan_.kernel)(
          plan_.cell, {.to = sink,
                       .from = from,
                       .places = route.starts,
                       .row_offsets = plan_.tables.rows.points().data(),
                       .column_offsets = plan_.tables.columns.points().data(),
                       .entries = route.entries.empty() ? nullptr : route.entries.data(),
                       .source_end = nears_end ? block_.from + plan_.source_end : nullptr,
                       .conveyor = conveyor_});
    }

    if (belt_ != nullptr) {
      belt_->send_even(to, itinerary.runs, itinerary.run_items,
                       plan_.seams != 0 ? std::optional(tile.first_seam) : std::nullopt);
    } else if (stage_ != nullptr) {
      const Course exit = course(to, sink, itinerary.run_bytes, itinerary.exit);
      mover_.reducer() != nullptr ? mover_.reducer()->apply(exit) : copy_course(exit);
    }
  }

  /// The reducer's loops know nothing of the conveyor, so they get a turn's worth at a time.
  void reduce(const Course& whole) {
    const Reducer& reducer = *mover_.reducer();
    if (conveyor_.is_idle()) return reducer.apply(whole);
    const std::int64_t rows = divide_up(Conveyor::kTurnBytes, whole.element);
    const std::int64_t starts = divide_up(rows, whole.extent);
    for (std::int64_t first = 0; first < std::ssize(whole.starts); first += starts) {
      for (std::int64_t row = 0; row < whole.extent; row += rows) {
        Course part = whole;
        part.to += row * whole.step.to;
        part.from += row * whole.step.from;
        part.starts =
            whole.starts.subspan(first, std::min(starts, std::ssize(whole.starts) - first));
        part.extent = std::min(rows, whole.extent - row);
        conveyor_.note(std::ssize(part.starts) * part.extent * part.element);
        reducer.apply(part);
      }
    }
  }

  Course course(std::byte* to, const std::byte* from, std::int64_t element, const Route& route) {
    return {to, from, element, route.starts, route.extent, route.step, conveyor_};
  }

  const Block& block_;
  TilePlan& plan_;
  Mover& mover_;
  Belt* belt_;
  Stage* stage_;
  Conveyor conveyor_;
  std::array<Lookahead, 3> aheads_{};
  std::array<Tile, TilePlan::kMaxLead + 1> queue_;
  std::size_t queued_ = 0;
  std::size_t moved_ = 0;
};

// These are apart from their callers, so that a block pays only for the frames that it needs.

[[gnu::noinline]] void stream_tiles(const Block& block, TilePlan& plan, Portion portion,
                                    Mover& mover) {
  Belt belt;
  TileMover(block, plan, mover, &belt, nullptr).move(portion);
}

[[gnu::noinline]] void stage_tiles(const Block& block, TilePlan& plan, Portion portion,
                                   Mover& mover) {
  Stage stage;
  TileMover(block, plan, mover, nullptr, &stage).move(portion);
}

void move_tiles(const Block& block, Sink sink, Portion portion, Mover& mover) {
  const TileTerms terms{block, sink, mover.is_past_caches()};
  PlanCache::with<TilePlan>(mover.plans(), terms, [&](TilePlan& plan) {
    if (plan.sink == Sink::belt) return stream_tiles(block, plan, portion, mover);
    if (plan.sink == Sink::stage) return stage_tiles(block, plan, portion, mover);
    TileMover(block, plan, mover, nullptr, nullptr).move(portion);
  });
}

/// Bytes of the destination that follow one another without a gap.
std::int64_t dense_bytes(const Block& block) {
  std::int64_t bytes = block.element;
  for (const Axis& axis : block.axes) {
    if (axis.to != bytes) break;
    bytes *= axis.extent;
  }
  return bytes;
}

/// Whether the two inner loops are too short to repay a call; or, on far data, to prefetch within.
bool has_small_planes(const Block& block, bool is_far) {
  if (block.axes.size() <= 2) return false;
  const std::int64_t elements = block.axes[0].extent * block.axes[1].extent;
  return elements < 2 * kLine ||
         (is_far && elements * block.element < kTuning.least_far_plane_bytes);
}

/// Whether tiles beat plain loops on a block that needs no transposing.
bool tiles_pay(const Block& block, bool streams, bool is_far) {
  const auto [extent, from, to] = block.axes[0];
  if (from == 0 && to == block.element && extent * to >= 4 * kLine) return false;  // A fill.
  if (has_small_planes(block, is_far)) return true;
  // A belt spares only the reading of the destination, which is little beside a source with gaps.
  if (streams && block.element < 2 * kLine && std::abs(from) < 2 * to) return true;
  const std::int64_t stride = std::max(std::abs(from), to);
  // A loop that is long enough beats cells of a few elements, and most of all on far data.
  if (from != 0 && (extent >= kTuning.least_plain_turns || is_far) &&
      stride >
          (is_far ? kTuning.most_far_cell_stride * (streams ? 2 : 1) : kTuning.most_cell_stride)) {
    return false;
  }
  return stride + block.element <= 2 * kLine &&
         std::min(std::abs(from), to) + block.element <= cell_vectors().width;
}

bool is_tileable(const Block& block) {
  // Plain loops over many axes make a call for every few elements.
  const std::int64_t least = kTuning.least_tiled_elements / (block.axes.size() > 4 ? 8 : 1);
  return !block.axes.empty() && block.element < kTuning.most_tiled_bytes &&
         volume(block.axes) >= least;
}

}  // namespace

bool move_by_tiles(const Block& block, Portion portion, Mover& mover) {
  if (!is_tileable(block)) return false;
  if (const Reducer* const reducer = mover.reducer()) {
    if (reducer->table().from_size != block.element || block.axes.size() < 2) return false;
    // On their way to the stage, neighbouring values move as one.
    Block values = block;
    values.simplify(true);
    if (!is_tileable(values) || values.axes[0].to == 0) return false;
    const bool turns = transposes(values);
    if (!turns && !has_small_planes(block, mover.is_past_caches())) return false;
    const bool stages = turns && values.element < kTuning.least_unstaged_bytes;
    move_tiles(values, stages ? Sink::stage : Sink::reducer, portion, mover);
    return true;
  }
  const bool streams = mover.streams() && dense_bytes(block) >= kTuning.stream_run_bytes;
  // A belt needs runs of several elements. Long ones with gaps are streamed as they lie.
  if (streams && block.axes[0].to != block.element) return false;
  if (!transposes(block) && !tiles_pay(block, streams, mover.is_past_caches())) return false;
  move_tiles(block, streams ? Sink::belt : Sink::destination, portion, mover);
  return true;
}

}  // namespace ferry::host
