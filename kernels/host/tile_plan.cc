#include "kernels/host/tile_plan.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "kernels/host/crowding.h"

namespace ferry::host {
namespace {

Start start_of(const std::byte* first) {
  return past_line(first) == 0 ? Start::on_line : Start::anywhere;
}

/// With the destination's strides in place of the source's.
Axes mirrored(Axes axes) {
  for (Axis& axis : axes) axis.from = axis.to;
  return axes;
}

/// On both sides, with the gaps that share lines with elements.
std::int64_t bytes_touched(const Block& block) {
  std::int64_t total = 0;
  for (const Axes& side : {block.axes, mirrored(block.axes)}) {
    const Footprint runs = footprint(side, block.element);
    total += volume(runs.axes) * (runs.element + kLine - 1);
  }
  return total;
}

/// Whether one side of a transpose has short records that follow one another.
bool is_slender(const Block& block) {
  if (block.axes.size() < 2) return false;
  const Axis& inner = block.axes[0];
  const Axis& outer = block.axes[1];
  const auto is_short = [&](const Axis& fields, std::int64_t pitch) {
    return pitch == fields.extent * block.element && pitch <= 2 * kLine;
  };
  return outer.from == block.element &&
         (is_short(outer, inner.from) || is_short(inner, outer.to)) &&
         std::max(inner.extent, outer.extent) * block.element >= kTuning.streamed_tile.bytes;
}

TileForm preferred_form(const Block& block, Sink sink, std::int64_t touched) {
  if (sink == Sink::belt && block.element > 1 && is_slender(block)) return kTuning.slender_tile;
  const bool is_near = touched < 2 * kTuning.far_share_bytes;
  TileForm form = sink == Sink::belt          ? kTuning.streamed_tile
                  : sink != Sink::destination ? kTuning.reduced_tile
                  : is_near                   ? kTuning.near_tile
                                              : kTuning.far_tile;
  // Single bytes need more room for runs of two lines.
  if (sink == Sink::belt && block.element == 1 && std::abs(block.axes[0].from) >= kLine)
    form.bytes *= 2;
  // The gaps between neighbours take room in the cache too.
  if (!transposes(block) && touched >= 3 * volume(block.axes) * block.element) form.bytes /= 2;
  return form;
}

}  // namespace

Signature TileTerms::signature() const {
  Signature numbers{block.element, static_cast<std::int64_t>(sink) << 4 | (is_far ? 4 : 0) |
                                       (past_line(block.from) == 0 ? 2 : 0) |
                                       (past_line(block.to) == 0 ? 1 : 0)};
  for (const Axis& axis : block.axes) numbers.append(std::array{axis.extent, axis.from, axis.to});
  return numbers;
}

TilePlan::TilePlan(const TileTerms& terms)
    : sink(terms.sink),
      element_(terms.block.element),
      axes_(terms.block.axes),
      reduces_(sink == Sink::stage || sink == Sink::reducer),
      source_start_(start_of(terms.block.from)),
      destination_start_(start_of(terms.block.to)) {
  const Block& block = terms.block;
  const std::int64_t touched = bytes_touched(block);
  is_far = sink == Sink::belt || terms.is_far || touched >= kTuning.cached_bytes;
  const TileForm form = preferred_form(block, sink, touched);
  plan_tiles(block, form);
  lengthen_streaks(block, form);
  if (has_streaks_under(kTuning.least_streak_bytes)) {
    sink = Sink::destination;
    plan_tiles(block, preferred_form(block, sink, touched));
  }
  if (sink == Sink::destination &&
      (has_crowded_columns() || (loses_source_lines() && loses_destination_lines()))) {
    sink = Sink::stage;
    plan_tiles(block, kTuning.crowded_tile);
  }
  for (std::size_t a = 0; a < cuts.size(); ++a) {
    if (cuts[a].size != cuts[a].last) ragged.push_back(a);
  }
  if (cell.bytes != 0) {
    kernel = cell_kernel(cell, is_far, false);
    last_kernel = cell_kernel(cell, is_far, true);
  }
  reads_in_order = is_far && sink == Sink::destination && !transposes(block) &&
                   footprint(tile_axes(), element_).element >= kTuning.self_fetching_bytes;
  source_end = source_span(axes_, element_).end;
  // Without a transpose, lines are read in the order of their prefetches, and more lead only costs.
  const std::int64_t extra = transposes(block) ? divide_up(kTuning.lead_bytes, tile_bytes) : 0;
  lead = std::min(grid.panel_tiles() + extra, kMaxLead);
  slow_tile = time_of_slow_tile(touched);
}

std::chrono::nanoseconds TilePlan::time_of_slow_tile(std::int64_t touched) const {
  const double elements = double(tile_bytes) / double(element_);
  const double lines = double(touched) / kLine * elements / double(volume(axes_));
  const double exit = sink == Sink::stage ? double(tile_bytes) / kLine * kTuning.exit_line_ns : 0;
  return std::chrono::nanoseconds(std::llround(lines * kTuning.slow_line_ns +
                                               elements * cell.cycles * kTuning.cycle_ns + exit));
}

void TilePlan::plan_tiles(const Block& block, TileForm form) {
  while (!try_tiles(block, form)) form.bytes /= 2;
  tile_bytes = volume(tile_axes()) * element_;
  plan_walk(block);
}

/// A larger tile may hold the axis that joins short runs into one. If not, the runs in the source
/// give way to whole rows of the destination, and panels make up for them.
void TilePlan::lengthen_streaks(const Block& block, TileForm form) {
  if (has_streaks_under(2 * kTuning.least_streak_bytes)) plan_tiles(block, {2 * form.bytes});
  // Tiles grow by half or more at a time, and stop at two thirds of their form.
  for (form = kTuning.whole_rows_tile;
       has_streaks_under(kTuning.least_streak_bytes) && form.bytes * 2 / 3 <= Stage::kBytes;
       form.bytes += form.bytes / 2) {
    plan_tiles(block, form);
  }
}

bool TilePlan::try_tiles(const Block& block, TileForm form) {
  cuts = cut_into_tiles(block, form);
  inside_ = axes_;
  run_axes = 0;
  seams = 0;
  if (is_staged() && !plan_stage(block)) return false;
  cell = {};
  loops_ = sink == Sink::reducer || volume(axes_) < kTuning.least_cell_elements
               ? element_loops(inside_, cuts)
               : plan_cells(inside_, cuts, element_, cell, tables, is_staged());
  order_loops();
  std::int64_t starts = 1;
  for (std::size_t l = has_inner_ ? 1 : 0; l < loops_.size(); ++l) starts *= turns(loops_[l]);
  return starts <= Route::kMaxStarts;
}

/// A stage holds the tile's runs in the destination's order.
bool TilePlan::plan_stage(const Block& block) {
  std::int64_t bytes = element_;
  std::int64_t count = 1;
  std::int64_t offsets = past_line(block.to);
  std::int64_t run_ends = 0;
  bool in_run = true;
  for (std::size_t a = 0; a < cuts.size(); ++a) {
    in_run = in_run && axes_[a].to == bytes;
    if (in_run) run_axes = a + 1;
    // Or the runs would crowd a few sets of the cache.
    if (a == run_axes && bytes % (8 * kLine) == 0) bytes += kLine;
    if (!in_run) count *= cuts[a].most();
    if (!in_run) offsets |= axes_[a].to;
    if (in_run && cuts[a].count > 1) offsets |= cuts[a].size * bytes;
    if (in_run) run_ends = axes_[a].extent * bytes;
    in_run = in_run && cuts[a].count == 1;
    inside_[a].to = std::exchange(bytes, bytes * cuts[a].most());
  }
  // Runs of whole lines leave no seams.
  seams = sink == Sink::belt && (offsets | run_ends) % kLine != 0 ? count : 0;
  return bytes <= Stage::kBytes &&
         count <= (sink == Sink::belt ? Belt::kMaxRuns : Route::kMaxStarts);
}

std::int64_t TilePlan::turns(const CellLoop& loop) const {
  return divide_up(loop.inner * cuts[loop.axis].most(), loop.by);
}

/// Loops go in the destination's order, since stores are what cores fight over. But a stage takes
/// any order, and a source whose rows crowd the cache would lose lines that are half read.
void TilePlan::order_loops() {
  const bool along_source = (is_staged() && cell.bytes != 0) ||
                            (loses_source_lines() && (is_staged() || !loses_destination_lines()));
  if (along_source) {
    std::ranges::sort(loops_, {}, [](const CellLoop& loop) {
      return std::pair(std::abs(loop.first.from), loop.axis);
    });
  }
  const CellLoop* const first =
      std::ranges::find_if(loops_, [&](const CellLoop& loop) { return turns(loop) > 1; });
  leaps_ = sink == Sink::destination && first != loops_.end() &&
           first->first.to * first->by > std::max(8 * kLine, 2 * element_);
  has_inner_ = false;
  if (leaps_ || cell.bytes != 0 || loops_.empty()) return;
  // A loop of a few turns gives way to a long one that stays near, or to any for a reducer.
  const auto is_long = [&](const CellLoop& loop) {
    return turns(loop) >=
           (sink == Sink::reducer ? kTuning.least_reduced_turns : kTuning.least_inner_turns);
  };
  if (!is_long(loops_[0])) {
    CellLoop* const longest =
        std::ranges::max_element(loops_, {}, [&](const CellLoop& loop) { return turns(loop); });
    if (sink == Sink::reducer || (is_long(*longest) && longest->step.to <= 2 * kLine)) {
      std::rotate(loops_.begin(), longest, longest + 1);
    }
  }
  has_inner_ = sink == Sink::reducer || is_long(loops_[0]);
}

/// Whether lines of the source would leave the cache half read, if a tile went in the destination's
/// order.
bool TilePlan::loses_source_lines() const {
  return element_ % kLine != 0 &&
         loses_lines(tile_axes(), element_, cell.bytes != 0 ? cell.bytes / cell.rows : element_);
}

/// The same the other way round.
bool TilePlan::loses_destination_lines() const {
  return loses_lines(mirrored(tile_axes()), element_,
                     cell.bytes != 0 ? cell.bytes / cell.columns : element_);
}

bool TilePlan::has_crowded_columns() const {
  return cell.bytes != 0 && crowds_stores(tables.columns.points().first(cell.columns));
}

void TilePlan::plan_walk(const Block& block) {
  // Memory is read fastest in long runs, so far data goes in bands along the source.
  const std::int64_t band = !is_far ? 1 : seams == 0 ? kTuning.band_tiles : Belt::kMaxSeams / seams;
  const std::int64_t in_order = sink == Sink::belt ? kTuning.most_panel_bytes / tile_bytes : 1;
  grid = TileGrid(block, cuts, kTuning.panel_run_bytes, band, std::max<std::size_t>(run_axes, 1),
                  in_order);

  // A seam goes on along further axes, if the walk takes them next and in order.
  for (streak_axes = run_axes; seams != 0 && streak_axes < axes_.size(); ++streak_axes) {
    const Axis& before = axes_[streak_axes - 1];
    if (cuts[streak_axes].most() > 1 || grid.runs_along(streak_axes) ||
        axes_[streak_axes].to != before.to * before.extent) {
      break;
    }
  }
}

bool TilePlan::has_streaks_under(std::int64_t bytes) const {
  return seams != 0 && axes_[streak_axes - 1].to * axes_[streak_axes - 1].extent < bytes;
}

Axes TilePlan::tile_axes(unsigned lasts) const {
  Axes tile = axes_;
  for (std::size_t a = 0; a < tile.size(); ++a) tile[a].extent = cuts[a].size;
  for (std::size_t r = 0; r < ragged.size(); ++r) {
    if ((lasts >> r & 1) != 0) tile[ragged[r]].extent = cuts[ragged[r]].last;
  }
  return tile;
}

TilePlan::Fetches TilePlan::list_fetches(unsigned lasts) const {
  Axes panel = tile_axes(lasts);
  Axis& along = panel[grid.panel_axis()];
  along.extent = std::min(along.extent * grid.panel_tiles(), axes_[grid.panel_axis()].extent);
  Fetches made{.source = lines_of(panel, element_, source_start_)};
  const bool runs_on = grid.panel_stride() == footprint(panel, element_).element;
  made.later_source = runs_on ? lines_of(panel, element_, Start::fetched) : made.source;
  panel = mirrored(panel);
  if (sink != Sink::belt) {
    made.destination = lines_of(panel, element_, destination_start_);
  } else if (seams != 0) {
    made.destination = lines_of(std::span<const Axis>(panel).subspan(run_axes), 1, Start::anywhere);
  }
  return made;
}

Itinerary TilePlan::list(unsigned lasts) const {
  Counters extents;
  std::ranges::transform(tile_axes(lasts), extents.begin(), &Axis::extent);
  Itinerary made{.route = Route(loops_, extents, has_inner_), .source_reach = element_};
  if (leaps_) made.route.scramble();
  for (std::size_t a = 0; a < cuts.size(); ++a) {
    made.source_reach += (extents[a] - 1) * std::max<std::int64_t>(axes_[a].from, 0);
  }
  if (!is_staged()) return made;

  const std::int64_t width = run_axes == 0 ? element_ : inside_[run_axes - 1].to;
  made.run_items = run_axes == 0 ? 1 : extents[run_axes - 1];
  made.run_bytes = made.run_items * width;
  CellLoops across;
  for (std::size_t a = run_axes; a < cuts.size(); ++a) {
    if (extents[a] > 1) across.push_back({.axis = a, .step = {inside_[a].to, axes_[a].to}});
  }
  made.exit = Route(across, extents, reduces_);
  if (sink == Sink::stage && !reduces_) made.exit.scramble();
  if (sink == Sink::belt) {
    for (const Spot& start : made.exit.starts) made.runs.push_back({start.from, start.to, width});
  }
  return made;
}

}  // namespace ferry::host
