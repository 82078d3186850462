#include "kernels/host/tiles.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "kernels/host/cell_plan.h"
#include "kernels/host/conveyor.h"
#include "kernels/host/copy.h"
#include "kernels/host/lattice.h"
#include "kernels/host/tiling.h"

namespace ferry::host {
namespace {

/// On both sides, with the gaps that share lines with elements.
std::int64_t bytes_touched(const Block& block) {
  Axes mirrored = block.axes;
  for (Axis& axis : mirrored) axis.from = axis.to;
  std::int64_t total = 0;
  for (const std::span<const Axis> side :
       {std::span<const Axis>(block.axes), std::span<const Axis>(mirrored)}) {
    const Range span = source_span(side, block.element);
    total += std::min(span.end - span.begin, volume(side) * (block.element + kLine));
  }
  return total;
}

/// The lines that a tile touches on one side.
class TileLines {
 public:
  void list(const Axes& tile, std::int64_t element, const std::byte* first) {
    const Footprint lines = footprint(tile, element);
    runs_.reset(lines.start);
    std::int64_t offsets = past_line(displaced(first, lines.start));
    for (const Axis& axis : lines.axes) {
      runs_.extend(axis.extent, axis.from);
      offsets |= axis.from;
    }
    bytes_ = lines.element;
    lines_ = runs_.size() * divide_up(bytes_ + (offsets % kLine == 0 ? 0 : kLine - 1), kLine);
  }

  Lookahead at(const std::byte* tile) const {
    return lines_ == 0 ? Lookahead() : Lookahead(tile, runs_.points(), bytes_, lines_);
  }

 private:
  Lattice<std::int64_t, 512> runs_;
  std::int64_t bytes_ = 0;
  std::int64_t lines_ = 0;
};

/// Goes through a block's tiles in the destination's order. A kernel puts each straight into the
/// destination; or into a stage, from which it is streamed out by a belt, or reduced.
class TileMover {
 public:
  TileMover(const Block& block, Mover& mover, Belt* belt, Stage* stage)
      : block_(block), mover_(mover), belt_(belt), stage_(stage), conveyor_(belt) {}

  /// Says whether tiles of about this size fit the stage and the lists. Call it only once.
  bool plan(std::int64_t tile_bytes) {
    cuts_ = cut_into_tiles(block_, tile_bytes);
    inside_ = block_.axes;
    if (is_staged() && !plan_stage()) return false;
    loops_ = reduces_directly() || volume(block_.axes) < kTuning.least_cell_elements
                 ? element_loops(inside_, cuts_)
                 : plan_cells(inside_, cuts_, block_.element, cell_, tables_);
    return pick_inner_loop();
  }

  void move(Portion portion) {
    std::fill_n(extents_.begin(), cuts_.size(), 0);
    const bool fetches =
        belt_ != nullptr ||
        std::max(bytes_touched(block_), 2 * mover_.transfer_bytes()) >= kTuning.tile_prefetch_bytes;
    // Memory is read fastest in long runs, so far data goes in bands along the source.
    const Order nearest = source_order(block_.axes);
    const auto* const along =
        std::ranges::find_if(nearest, [&](std::size_t a) { return cuts_[a].count > 1; });
    const bool bands =
        fetches && along != nearest.end() && *along >= std::max<std::size_t>(run_axes_, 1);
    const std::size_t band_axis = bands ? *along : 0;
    const std::int64_t most_band = seams_ == 0 ? kTuning.band_tiles : Belt::kMaxSeams / seams_;
    const std::int64_t band = bands ? std::min(kTuning.band_tiles, most_band) : 1;
    const Axes grid = TileWalk::loops_of(block_, cuts_, band_axis, band);
    const Range tiles = portion.of(volume(grid));
    const std::int64_t bytes = fetches ? list_lines() : 0;
    source_end_ = block_.from + source_span(block_.axes, block_.element).end;

    TileWalk tile(grid, band_axis, tiles.begin);
    TileWalk next = tile;
    const auto look_ahead = [&](std::int64_t number) {
      if (!fetches || number == tiles.end) return;
      if (next.exists(cuts_)) {
        conveyor_.look_ahead(source_lines_.at(block_.from + next.from()),
                             destination_lines_.at(block_.to + next.to()), bytes);
      }
      next.advance();
    };
    look_ahead(tiles.begin);
    for (std::int64_t t = tiles.begin; t < tiles.end; ++t, tile.advance()) {
      look_ahead(t + 1);
      if (tile.exists(cuts_)) move_tile(tile, t >= tiles.begin + grid[0].extent);
    }
    if (belt_ != nullptr) belt_->finish();
  }

 private:
  using Starts = Lattice<Spot, 512>;

  bool is_staged() const { return belt_ != nullptr || stage_ != nullptr; }
  bool reduces_directly() const { return mover_.reducer() != nullptr && stage_ == nullptr; }

  /// A stage holds the tile densely, in the destination's order.
  bool plan_stage() {
    std::int64_t bytes = block_.element;
    std::int64_t runs = 1;
    std::int64_t offsets = 0;
    bool in_run = true;
    for (std::size_t a = 0; a < cuts_.size(); ++a) {
      in_run = in_run && block_.axes[a].to == bytes;
      if (in_run) run_axes_ = a + 1;
      if (!in_run) runs *= cuts_[a].most();
      if (!in_run) offsets |= block_.axes[a].to;
      if (in_run && cuts_[a].count > 1) offsets |= cuts_[a].size * bytes;
      in_run = in_run && cuts_[a].count == 1;
      inside_[a].to = std::exchange(bytes, bytes * cuts_[a].most());
    }
    // Runs of whole lines leave no seams.
    if (belt_ != nullptr && (offsets | past_line(block_.to)) % kLine != 0) seams_ = runs;
    return bytes <= Stage::kBytes &&
           runs <= (belt_ != nullptr ? Belt::kMaxRuns : Starts::kCapacity);
  }

  std::int64_t turns(const CellLoop& loop) const {
    return divide_up(loop.inner * cuts_[loop.axis].most(), loop.by);
  }

  /// Rough cycles that each cell loses if this is the inner loop. It is best long, and along the
  /// destination; but along the source if the kernel writes to a stage, where any order does.
  double cost_as_inner(const CellLoop& loop) const {
    const std::int64_t bytes = std::max(cell_.bytes, block_.element);
    const std::int64_t stride = std::abs(is_staged() ? loop.first.from : loop.first.to) * loop.by;
    double cost = kTuning.loop_cycles / double(turns(loop));
    if (stride > std::max(2 * kLine, bytes)) cost += 0.5 + double(bytes) / (2 * kLine);
    // Lines that are left half done must not compete for one set of the cache.
    const auto is_crowded = [&](std::int64_t step) {
      return step != 0 && step * loop.by % 1024 == 0;
    };
    if (turns(loop) > 8 && bytes < 8 * kLine) {
      cost += (!is_staged() && is_crowded(loop.step.to) ? 16 : 0) +
              (is_crowded(loop.step.from) ? 4 : 0);
    }
    return cost;
  }

  bool pick_inner_loop() {
    inner_ = loops_.data();
    double least = 1e9;
    std::int64_t cells = 1;
    for (const CellLoop& loop : loops_) {
      if (turns(loop) == 1) continue;
      cells *= turns(loop);
      const double cost = cost_as_inner(loop);
      if (cost < least) inner_ = &loop;
      least = std::min(least, cost);
    }
    return cells <= Starts::kCapacity * turns(*inner_);
  }

  /// Returns the bytes in a tile.
  std::int64_t list_lines() {
    Axes tile = block_.axes;
    for (std::size_t a = 0; a < tile.size(); ++a) tile[a].extent = cuts_[a].size;
    source_lines_.list(tile, block_.element, block_.from);
    for (Axis& axis : tile) axis.from = axis.to;
    if (belt_ == nullptr) destination_lines_.list(tile, block_.element, block_.to);
    return volume(tile) * block_.element;
  }

  /// Takes the tile's extents, and remakes the lists that they change.
  void fit(const TileWalk& tile) {
    bool new_starts = false;
    bool new_runs = false;
    for (std::size_t a = 0; a < cuts_.size(); ++a) {
      const std::int64_t extent =
          tile.digit(a) + 1 < cuts_[a].count ? cuts_[a].size : cuts_[a].last;
      const std::int64_t before = std::exchange(extents_[a], extent);
      new_starts |= extent != before && (a != inner_->axis || before == 0);
      new_runs |= extent != before && (a >= run_axes_ || before == 0);
    }
    if (new_starts) {
      starts_.reset();
      for (const CellLoop& loop : loops_) {
        if (&loop != inner_) starts_.extend(loop.inner * extents_[loop.axis], loop.step, loop.by);
      }
    }
    if (new_runs && belt_ != nullptr) {
      belt_->finish();
      runs_.reset({0, 0, inside_[run_axes_ - 1].to});
      for (std::size_t a = run_axes_; a < cuts_.size(); ++a) {
        runs_.extend(extents_[a], {inside_[a].to, block_.axes[a].to, 0});
      }
    }
  }

  void move_tile(const TileWalk& tile, bool follows_another) {
    fit(tile);
    std::byte* const to = block_.to + tile.to();
    const std::byte* const from = block_.from + tile.from();
    std::int64_t reach = block_.element + kLine;
    for (std::size_t a = 0; a < cuts_.size(); ++a) {
      reach += (extents_[a] - 1) * std::max<std::int64_t>(inside_[a].from, 0);
    }
    const Course course{.to = belt_ != nullptr    ? belt_->stage()
                              : stage_ != nullptr ? stage_->data()
                                                  : to,
                        .from = from,
                        .element = block_.element,
                        .starts = starts_.points(),
                        .extent = inner_->inner * extents_[inner_->axis],
                        .by = inner_->by,
                        .step = inner_->step,
                        .row_offsets = tables_.rows.points().data(),
                        .column_offsets = tables_.columns.points().data(),
                        .source_end = source_end_ - from < reach ? source_end_ : nullptr,
                        .conveyor = conveyor_};
    if (reduces_directly()) {
      conveyor_.finish_lookahead();
      return mover_.reducer()->apply(course);
    }
    cell_.bytes != 0 ? move_cells(cell_, course) : copy_course(course);

    if (belt_ != nullptr) {
      belt_->send(to, runs_.points(), extents_[run_axes_ - 1], tile.place_in_band() * seams_,
                  follows_another && tile.digit(run_axes_ - 1) > 0);
    } else if (stage_ != nullptr) {
      reduce_stage(to);
    }
  }

  void reduce_stage(std::byte* to) {
    std::size_t a = run_axes_;
    Course course{.to = to,
                  .from = stage_->data(),
                  .element = a == 0 ? block_.element : inside_[a - 1].to * extents_[a - 1],
                  .conveyor = conveyor_};
    Starts starts;
    for (; a < cuts_.size(); ++a) {
      const Spot step{inside_[a].to, block_.axes[a].to, 0, 0};
      if (course.extent > 1) {
        starts.extend(extents_[a], step);
      } else {
        course.extent = extents_[a];
        course.step = step;
      }
    }
    course.starts = starts.points();
    mover_.reducer()->apply(course);
  }

  const Block& block_;
  Mover& mover_;
  Belt* belt_;
  Stage* stage_;
  Conveyor conveyor_;

  Cuts cuts_;
  /// The strides as a kernel sees them, to a stage if there is one.
  Axes inside_;
  /// How many axes of a stage run on in the destination.
  std::size_t run_axes_ = 0;
  /// The seams that each tile of a band needs.
  std::int64_t seams_ = 0;
  Cell cell_;
  CellTables tables_;
  CellLoops loops_;
  const CellLoop* inner_ = nullptr;
  const std::byte* source_end_ = nullptr;
  TileLines source_lines_;
  TileLines destination_lines_;

  // For the current tile.
  Counters extents_;
  Starts starts_;
  Lattice<Run, Belt::kMaxRuns> runs_;
};

// These are apart from their callers, so that a block pays only for the frames that it needs.

[[gnu::noinline]] void move_tiles(const Block& block, Portion portion, Mover& mover, Belt* belt,
                                  Stage* stage) {
  const bool needs_room = block.element <= 2 && std::abs(block.axes[0].from) >= kLine;
  const bool small = stage != nullptr || (belt != nullptr && !needs_room);
  std::int64_t bytes = small ? kTuning.staged_tile_bytes : kTuning.tile_bytes;
  // The gaps between neighbours take room in the cache too.
  if (!transposes(block) && bytes_touched(block) >= 3 * volume(block.axes) * block.element)
    bytes /= 2;
  for (;; bytes /= 2) {
    TileMover tiles(block, mover, belt, stage);
    if (tiles.plan(bytes)) return tiles.move(portion);
  }
}

[[gnu::noinline]] void stream_tiles(const Block& block, Portion portion, Mover& mover) {
  Belt belt;
  move_tiles(block, portion, mover, &belt, nullptr);
}

[[gnu::noinline]] void reduce_tiles(const Block& block, Portion portion, Mover& mover) {
  Stage stage;
  move_tiles(block, portion, mover, nullptr, &stage);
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

bool move_by_tiles(const Block& block, Portion portion, Mover& mover) {
  if (!is_tileable(block)) return false;
  if (const Reducer* const reducer = mover.reducer()) {
    if (reducer->table().from_size != block.element || block.axes.size() < 2) return false;
    // On their way to the stage, neighbouring values move as one.
    Block values = block;
    values.simplify(true);
    if (!is_tileable(values) || values.axes[0].to == 0) return false;
    const bool turns = transposes(values);
    if (!turns && !has_small_planes(block)) return false;
    turns&& values.element < kTuning.least_unstaged_bytes
        ? reduce_tiles(values, portion, mover)
        : move_tiles(values, portion, mover, nullptr, nullptr);
    return true;
  }
  const bool streams = mover.streams() && dense_bytes(block) >= kTuning.stream_run_bytes;
  if (!transposes(block) && !tiles_pay(block, streams)) return false;
  streams ? stream_tiles(block, portion, mover)
          : move_tiles(block, portion, mover, nullptr, nullptr);
  return true;
}

}  // namespace ferry::host
