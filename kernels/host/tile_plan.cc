#include "kernels/host/tile_plan.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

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

std::int64_t preferred_tile_bytes(const Block& block, Sink sink, std::int64_t touched) {
  // Single bytes need more room for runs of two lines, and a reduction has only one stage.
  const bool needs_room = block.element == 1 && std::abs(block.axes[0].from) >= kLine;
  const std::int64_t bytes = sink == Sink::belt ? (needs_room ? 2 : 1) * kTuning.staged_tile_bytes
                             : sink == Sink::stage ? 2 * kTuning.staged_tile_bytes
                                                   : kTuning.tile_bytes;
  // The gaps between neighbours take room in the cache too.
  const bool has_gaps = !transposes(block) && touched >= 3 * volume(block.axes) * block.element;
  return has_gaps ? bytes / 2 : bytes;
}

}  // namespace

Signature TileTerms::signature() const {
  Signature numbers{block.element, static_cast<std::int64_t>(sink) << 4 | (backwards ? 8 : 0) |
                                       (is_far ? 4 : 0) | (past_line(block.from) == 0 ? 2 : 0) |
                                       (past_line(block.to) == 0 ? 1 : 0)};
  for (const Axis& axis : block.axes) numbers.append(std::array{axis.extent, axis.from, axis.to});
  return numbers;
}

TilePlan::TilePlan(const TileTerms& terms)
    : sink(terms.sink),
      backwards(terms.backwards),
      element_(terms.block.element),
      axes_(terms.block.axes) {
  const Block& block = terms.block;
  const std::int64_t touched = bytes_touched(block);
  const bool fetches = sink == Sink::belt || terms.is_far || touched >= kTuning.tile_prefetch_bytes;
  const std::int64_t bytes = preferred_tile_bytes(block, sink, touched);
  plan_tiles(block, bytes, fetches);
  // A larger tile may hold the axis that joins short runs into one.
  if (seams != 0 && streak_bytes() < 2 * kTuning.least_streak_bytes) {
    plan_tiles(block, 2 * bytes, fetches);
  }
  if (seams != 0 && streak_bytes() < kTuning.least_streak_bytes) {
    sink = Sink::destination;
    plan_tiles(block, preferred_tile_bytes(block, sink, touched), fetches);
  }
  if (backwards && !is_staged() && cell.bytes == 0) turn_loops();
  if (fetches) list_lines(block);
  std::fill_n(extents.begin(), cuts.size(), 0);
}

void TilePlan::plan_tiles(const Block& block, std::int64_t bytes, bool fetches) {
  while (!try_tiles(block, bytes)) bytes /= 2;
  plan_walk(block, fetches);
}

bool TilePlan::try_tiles(const Block& block, std::int64_t bytes) {
  cuts = cut_into_tiles(block, bytes);
  inside = axes_;
  run_axes = 0;
  seams = 0;
  if (is_staged() && !plan_stage(block)) return false;
  cell = {};
  loops_ = sink == Sink::reducer || volume(axes_) < kTuning.least_cell_elements
               ? element_loops(inside, cuts)
               : plan_cells(inside, cuts, element_, cell, tables);
  return pick_inner_loop();
}

/// A stage holds the tile densely, in the destination's order.
bool TilePlan::plan_stage(const Block& block) {
  std::int64_t bytes = element_;
  std::int64_t count = 1;
  std::int64_t offsets = past_line(block.to);
  bool in_run = true;
  for (std::size_t a = 0; a < cuts.size(); ++a) {
    in_run = in_run && axes_[a].to == bytes;
    if (in_run) run_axes = a + 1;
    if (!in_run) count *= cuts[a].most();
    if (!in_run) offsets |= axes_[a].to;
    if (in_run && cuts[a].count > 1) offsets |= cuts[a].size * bytes;
    in_run = in_run && cuts[a].count == 1;
    inside[a].to = std::exchange(bytes, bytes * cuts[a].most());
  }
  // Runs of whole lines leave no seams.
  seams = sink == Sink::belt && offsets % kLine != 0 ? count : 0;
  return bytes <= Stage::kBytes &&
         count <= (sink == Sink::belt ? Belt::kMaxRuns : Starts::kCapacity);
}

std::int64_t TilePlan::turns(const CellLoop& loop) const {
  return divide_up(loop.inner * cuts[loop.axis].most(), loop.by);
}

/// Rough cycles that each cell loses if this is the inner loop. It is best long, and along the
/// destination; but along the source if the kernel writes to a stage, where any order does.
double TilePlan::cost_as_inner(const CellLoop& loop) const {
  const std::int64_t bytes = std::max(cell.bytes, element_);
  const std::int64_t stride = std::abs(is_staged() ? loop.first.from : loop.first.to) * loop.by;
  double cost = kTuning.loop_cycles / double(turns(loop));
  if (stride > std::max(2 * kLine, bytes)) cost += 0.5 + double(bytes) / (2 * kLine);
  // Lines that are left half done must not compete for one set of the cache.
  const auto is_crowded = [&](std::int64_t step) {
    return step != 0 && step * loop.by % 1024 == 0;
  };
  if (turns(loop) > 8 && bytes < 8 * kLine) {
    cost +=
        (!is_staged() && is_crowded(loop.step.to) ? 16 : 0) + (is_crowded(loop.step.from) ? 4 : 0);
  }
  return cost;
}

bool TilePlan::pick_inner_loop() {
  CellLoop* best = loops_.data();
  double least = 1e9;
  std::int64_t cells = 1;
  for (CellLoop& loop : loops_) {
    if (turns(loop) == 1) continue;
    cells *= turns(loop);
    const double cost = cost_as_inner(loop);
    if (cost < least) best = &loop;
    least = std::min(least, cost);
  }
  inner = *best;
  std::move(best + 1, loops_.end(), best);
  loops_.pop_back();
  return cells <= Starts::kCapacity * turns(inner);
}

/// The hardware prefetches many steps past the end of a loop of stores, and so takes lines from the
/// core that has the next portion. That has tripled a transpose's time. Cells do not set it off.
void TilePlan::turn_loops() {
  const auto turn = [](CellLoop& loop) {
    loop.backwards = loop.first.to > 2 * kLine && loop.axis > 0;
    if (loop.backwards) loop.step = loop.step * -1;
  };
  turn(inner);
  std::ranges::for_each(loops_, turn);
}

void TilePlan::plan_walk(const Block& block, bool fetches) {
  // Memory is read fastest in long runs, so far data goes in bands along the source.
  const Order nearest = source_order(axes_);
  const auto* const along =
      std::ranges::find_if(nearest, [&](std::size_t a) { return cuts[a].count > 1; });
  const bool bands =
      fetches && along != nearest.end() && *along >= std::max<std::size_t>(run_axes, 1);
  band_axis = bands ? *along : 0;
  const std::int64_t most_band = seams == 0 ? kTuning.band_tiles : Belt::kMaxSeams / seams;
  const std::int64_t band = bands ? std::min(kTuning.band_tiles, most_band) : 1;
  grid = TileWalk::loops_of(block, cuts, band_axis, band);
  source_end = source_span(axes_, element_).end;

  // A seam goes on along further axes, if the walk takes them next and in order.
  for (streak_axes = run_axes; seams != 0 && streak_axes < axes_.size(); ++streak_axes) {
    const Axis& before = axes_[streak_axes - 1];
    if (cuts[streak_axes].most() > 1 || (band > 1 && streak_axes == band_axis) ||
        axes_[streak_axes].to != before.to * before.extent) {
      break;
    }
  }
}

std::int64_t TilePlan::streak_bytes() const {
  return axes_[streak_axes - 1].to * axes_[streak_axes - 1].extent;
}

void TilePlan::list_lines(const Block& block) {
  Axes tile = axes_;
  for (std::size_t a = 0; a < tile.size(); ++a) tile[a].extent = cuts[a].size;
  fetched_bytes = volume(tile) * element_;
  const auto start_of = [](const std::byte* first) {
    return past_line(first) == 0 ? Start::on_line : Start::anywhere;
  };
  source_lines = lines_of(tile, element_, start_of(block.from));
  const bool band_runs_on = grid[0].from == footprint(tile, element_).element;
  later_source_lines = band_runs_on ? lines_of(tile, element_, Start::fetched) : source_lines;
  for (Axis& axis : tile) axis.from = axis.to;
  if (sink != Sink::belt) {
    destination_lines = lines_of(tile, element_, start_of(block.to));
  } else if (seams != 0) {
    destination_lines = lines_of(std::span<const Axis>(tile).subspan(run_axes), 1, Start::anywhere);
  }
}

void TilePlan::fit(const TileWalk& tile) {
  bool new_starts = false;
  bool new_runs = false;
  source_reach = element_;
  for (std::size_t a = 0; a < cuts.size(); ++a) {
    const std::int64_t extent = cuts[a].extent_of(tile.digit(a));
    const std::int64_t before = std::exchange(extents[a], extent);
    new_starts |= extent != before && (a != inner.axis || inner.backwards || before == 0);
    new_runs |= extent != before && (a >= run_axes || before == 0);
    source_reach += (extent - 1) * std::max<std::int64_t>(axes_[a].from, 0);
  }
  if (new_starts) {
    const auto first_of = [&](const CellLoop& loop) {
      return loop.step * (loop.backwards ? loop.by - loop.inner * extents[loop.axis] : 0);
    };
    Spot first = first_of(inner);
    for (const CellLoop& loop : loops_) first = first + first_of(loop);
    starts.reset(first);
    for (const CellLoop& loop : loops_) {
      starts.extend(loop.inner * extents[loop.axis], loop.step, loop.by);
    }
  }
  if (new_runs && sink == Sink::belt) {
    auto& runs = runs_[newer_runs_ ^= 1];
    runs.reset({0, 0, inside[run_axes - 1].to});
    for (std::size_t a = run_axes; a < cuts.size(); ++a) {
      runs.extend(extents[a], {inside[a].to, axes_[a].to, 0});
    }
  }
}

}  // namespace ferry::host
