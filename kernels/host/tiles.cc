#include "kernels/host/tiles.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "kernels/host/conveyor.h"
#include "kernels/host/copy.h"
#include "kernels/host/tile_plan.h"

namespace ferry::host {
namespace {

/// Goes through a block's tiles in the destination's order. A kernel puts each straight into the
/// destination; or into a stage, from which it is streamed out by a belt, or reduced.
class TileMover {
 public:
  TileMover(const Block& block, TilePlan& plan, Mover& mover, Belt* belt, Stage* stage)
      : block_(block), plan_(plan), mover_(mover), belt_(belt), stage_(stage), conveyor_(belt) {}

  void move(Portion portion) {
    const Range tiles = portion.of(volume(plan_.grid));
    TileWalk tile(plan_.grid, plan_.band_axis, tiles.begin);
    TileWalk next(plan_.grid, plan_.band_axis, tiles.begin);
    const std::int64_t band = plan_.grid[0].extent;
    const auto fetch_next = [&](std::int64_t number) {
      if (plan_.fetched_bytes == 0 || number == tiles.end) return;
      if (next.exists(plan_.cuts)) {
        look_ahead(next, number < tiles.begin + band, number + band >= tiles.end);
      }
      next.advance();
    };
    fetch_next(tiles.begin);
    for (std::int64_t t = tiles.begin; t < tiles.end; ++t, tile.advance()) {
      fetch_next(t + 1);
      if (tile.exists(plan_.cuts)) move_tile(tile);
    }
    if (belt_ != nullptr) belt_->finish();
  }

 private:
  void look_ahead(const TileWalk& tile, bool in_first_band, bool in_last_band) {
    conveyor_.finish_lookahead();
    std::byte* const to = block_.to + tile.to();
    std::size_t count = 0;
    aheads_[count++] = {block_.from + tile.from(),
                        tile.place_in_band() == 0 ? plan_.source_lines : plan_.later_source_lines};
    if (belt_ == nullptr) {
      aheads_[count++] = {to, plan_.destination_lines};
    } else if (plan_.seams != 0) {
      // Only the lines that no other tile of this share will finish.
      const std::size_t last = plan_.run_axes - 1;
      bool opens = true;
      bool closes = true;
      for (std::size_t a = last; a < plan_.streak_axes; ++a) {
        opens = opens && tile.digit(a) == 0;
        closes = closes && tile.digit(a) + 1 == plan_.cuts[a].count;
      }
      const std::int64_t bytes =
          plan_.inside[last].to * plan_.cuts[last].extent_of(tile.digit(last));
      if (in_first_band || opens) aheads_[count++] = {to, plan_.destination_lines};
      if (in_last_band || closes) aheads_[count++] = {to + bytes - 1, plan_.destination_lines};
    }
    conveyor_.look_ahead({aheads_.data(), count}, plan_.fetched_bytes);
  }

  void move_tile(const TileWalk& tile) {
    plan_.fit(tile);
    std::byte* const to = block_.to + tile.to();
    const bool nears_end = plan_.source_end - tile.from() < plan_.source_reach + kLine;
    const CellLoop& inner = plan_.inner;
    const Course course{.to = belt_ != nullptr    ? belt_->stage()
                              : stage_ != nullptr ? stage_->data()
                                                  : to,
                        .from = block_.from + tile.from(),
                        .element = block_.element,
                        .starts = plan_.starts.points(),
                        .extent = inner.inner * plan_.extents[inner.axis],
                        .by = inner.by,
                        .step = inner.step,
                        .row_offsets = plan_.tables.rows.points().data(),
                        .column_offsets = plan_.tables.columns.points().data(),
                        .source_end = nears_end ? block_.from + plan_.source_end : nullptr,
                        .conveyor = conveyor_};
    if (plan_.sink == Sink::reducer) {
      conveyor_.finish_lookahead();
      return mover_.reducer()->apply(course);
    }
    plan_.cell.bytes != 0 ? move_cells(plan_.cell, course) : copy_course(course);

    if (belt_ != nullptr) {
      belt_->send_even(to, plan_.runs(), plan_.extents[plan_.run_axes - 1],
                       tile.place_in_band() * plan_.seams);
    } else if (stage_ != nullptr) {
      reduce_stage(to);
    }
  }

  void reduce_stage(std::byte* to) {
    const Axes& inside = plan_.inside;
    std::size_t a = plan_.run_axes;
    Course course{.to = to,
                  .from = stage_->data(),
                  .element = a == 0 ? block_.element : inside[a - 1].to * plan_.extents[a - 1],
                  .conveyor = conveyor_};
    TilePlan::Starts starts;
    for (; a < inside.size(); ++a) {
      const std::int64_t extent = plan_.extents[a];
      Spot step{inside[a].to, block_.axes[a].to, 0, 0};
      if (plan_.backwards) {
        course.from += (extent - 1) * step.from;
        course.to += (extent - 1) * step.to;
        step = step * -1;
      }
      if (course.extent > 1) {
        starts.extend(extent, step);
      } else {
        course.extent = extent;
        course.step = step;
      }
    }
    course.starts = starts.points();
    mover_.reducer()->apply(course);
  }

  const Block& block_;
  TilePlan& plan_;
  Mover& mover_;
  Belt* belt_;
  Stage* stage_;
  Conveyor conveyor_;
  std::array<Lookahead, 3> aheads_{};
};

// These are apart from their callers, so that a block pays only for the frames that it needs.

[[gnu::noinline]] void stream_tiles(const Block& block, TilePlan& plan, Portion portion,
                                    Mover& mover) {
  Belt belt;
  TileMover(block, plan, mover, &belt, nullptr).move(portion);
}

[[gnu::noinline]] void reduce_tiles(const Block& block, TilePlan& plan, Portion portion,
                                    Mover& mover) {
  Stage stage;
  TileMover(block, plan, mover, nullptr, &stage).move(portion);
}

void move_tiles(const Block& block, Sink sink, Portion portion, bool backwards, Mover& mover) {
  const TileTerms terms{block, sink, mover.prefetches_tiles(), backwards && sink != Sink::belt};
  PlanCache::with<TilePlan>(mover.plans(), terms, [&](TilePlan& plan) {
    if (plan.sink == Sink::belt) return stream_tiles(block, plan, portion, mover);
    if (plan.sink == Sink::stage) return reduce_tiles(block, plan, portion, mover);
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

/// Whether the two inner loops are too short to repay a call.
bool has_small_planes(const Block& block) {
  return block.axes.size() > 2 && block.axes[0].extent * block.axes[1].extent < 2 * kLine;
}

/// Whether tiles beat plain loops on a block that needs no transposing.
bool tiles_pay(const Block& block, bool streams) {
  const auto [extent, from, to] = block.axes[0];
  if (from == 0 && to == block.element && extent * to >= 4 * kLine) return false;  // A fill.
  if (has_small_planes(block)) return true;
  if (streams) return block.element < 2 * kLine && (block.element >= 16 || !is_far(from, to));
  const std::int64_t nearest = std::min(std::abs(from), to);
  return std::max(std::abs(from), to) + block.element <= 2 * kLine &&
         nearest + block.element <= cell_vectors().width;
}

bool is_tileable(const Block& block) {
  return !block.axes.empty() && block.element < kTuning.stream_run_bytes &&
         volume(block.axes) >= kTuning.least_tiled_elements;
}

}  // namespace

bool move_by_tiles(const Block& block, Portion portion, bool backwards, Mover& mover) {
  if (!is_tileable(block)) return false;
  if (const Reducer* const reducer = mover.reducer()) {
    if (reducer->table().from_size != block.element || block.axes.size() < 2) return false;
    // On their way to the stage, neighbouring values move as one.
    Block values = block;
    values.simplify(true);
    if (!is_tileable(values) || values.axes[0].to == 0) return false;
    const bool turns = transposes(values);
    if (!turns && !has_small_planes(block)) return false;
    const bool stages = turns && values.element < kTuning.least_unstaged_bytes;
    move_tiles(values, stages ? Sink::stage : Sink::reducer, portion, backwards, mover);
    return true;
  }
  const bool streams = mover.streams() && dense_bytes(block) >= kTuning.stream_run_bytes;
  if (!transposes(block) && !tiles_pay(block, streams)) return false;
  move_tiles(block, streams ? Sink::belt : Sink::destination, portion, backwards, mover);
  return true;
}

}  // namespace ferry::host
