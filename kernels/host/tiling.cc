#include "kernels/host/tiling.h"

#include <algorithm>
#include <cstdlib>

#include "kernels/host/conveyor.h"
#include "kernels/host/shuffle.h"

namespace ferry::host {
namespace {

constexpr std::int64_t kSideTarget = 512;
static_assert(kSideTarget + 2 * kLine <= Tiling::kMaxSide, "A cut may add two squares' sides");

/// Grows a tile an axis at a time.
class Planner {
 public:
  Planner(const Block& block, Sink sink) : axes_(block.axes), element_(block.element), sink_(sink) {
    for (const Axis& axis : axes_) plan_.cuts.push_back({1, axis.extent});
  }

  /// Rows are whole elements. `nearest` is the first axis of the columns.
  std::optional<Tiling> transpose(std::size_t nearest) {
    const std::int64_t line = kLine % element_ == 0 ? kLine / element_ : 1;
    const std::int64_t row_target = std::min(rows_for_transpose(), most_rows(line, line));
    const std::int64_t column_target =
        std::clamp<std::int64_t>(kTuning.tile_source_bytes / element_, 8, kSideTarget);
    plan_.end_row_axis = 1;
    take(0);
    take_column(nearest);
    // An axis that both sides could use goes to the shorter one.
    for (bool grew = true; grew;) {
      const bool row = rows() < row_target && can_add_row();
      const std::size_t column = 2 * columns() <= column_target ? next_even_column() : kNoAxis;
      grew = row || column != kNoAxis;
      if (row && (column == kNoAxis || rows() <= columns())) {
        take(plan_.end_row_axis++);
      } else if (grew) {
        take_column(column);
      }
    }
    plan_.even_column_axes = plan_.column_axes.size();
    plan_.transposer = transposer_for(element_, axes_[nearest].from, axes_[0].to,
                                      std::min({rows(), columns(), row_target}));

    const std::int64_t side = plan_.transposer.side;

    cut(plan_.column_axes.back(), columns(), column_target, line, side);
    // Few columns leave room for more rows, and few rows for more columns.
    const std::int64_t most = most_rows(side, line);
    const std::int64_t wanted = kTuning.tile_bytes / (columns() * element_);
    const std::int64_t long_rows = std::min(std::max(wanted, row_target), most);
    while (2 * rows() <= long_rows && can_add_row()) take(plan_.end_row_axis++);
    // Rows that are whole may join up in the destination, which is worth some slack.
    if (rows() > std::min(2 * long_rows, most)) {
      cut(plan_.end_row_axis - 1, rows(), long_rows, line, side);
    }
    add_columns(kTuning.tile_bytes / (rows() * element_));
    return plan_;
  }

  std::optional<Tiling> shuffle() {
    if (axes_[0].to != element_ || !Shuffle::available()) return {};
    // The item grows until a row of items is long enough to be cut into cells.
    plan_.end_row_axis = 1;
    take(0);
    while (rows() * element_ < 4 * Shuffle::kChunk && can_add_row()) take(plan_.end_row_axis++);
    const std::size_t along = plan_.end_row_axis - 1;
    const std::int64_t item_bytes = axes_[along].to;
    if (rows() * element_ < Shuffle::kChunk || item_bytes > Shuffle::kMaxCell) return {};
    plan_.first_row_axis = along;
    plan_.cell_items = Shuffle::items_per_cell(item_bytes, axes_[along].extent);
    Axes cell(axes_.first(along + 1));
    cell.back().extent = plan_.cell_items;
    const Range span = source_span(cell, element_);
    if (span.end - span.begin < Shuffle::kChunk) return {};

    // A run must not sweep more source lines than stay cached for the next column.
    const bool scattered = is_far(axes_[0].from, element_) && axes_[0].extent > kLine;
    const std::int64_t bytes =
        scattered ? std::min(kTuning.shuffle_run_bytes, 128 * element_) : kTuning.shuffle_run_bytes;
    const std::int64_t target = divide_up(bytes, element_);
    while (2 * rows() <= target && can_add_row()) take(plan_.end_row_axis++);
    if (plan_.end_row_axis - 1 == along) {
      const std::int64_t cell_elements = plan_.cell_items * item_bytes / element_;
      cut(along, rows(), std::max(target, cell_elements), 4 * plan_.cell_items, cell_elements);
    } else {
      cut(plan_.end_row_axis - 1, rows(), target, 1, 1);
    }

    // Columns use up the source lines that the rows touch.
    while (!column_is_cut() && 2 * columns() <= kSideTarget) {
      const std::size_t next = nearest_free_axis();
      const std::int64_t run = source_run();
      const std::int64_t reach = run < 8 * kLine ? run + kLine : kLine;
      if (next == kNoAxis || std::abs(axes_[next].from) > reach) break;
      take_column(next);
      const std::int64_t most = kTuning.most_tile_bytes / (rows() * element_);
      cut(next, columns(), std::clamp<std::int64_t>(most, 2, kSideTarget), 1, 1);
    }
    add_columns(kTuning.shuffle_run_bytes / (rows() * element_));
    return plan_;
  }

  /// Bytes of the destination that a tile writes without a break.
  std::int64_t destination_run() const {
    std::int64_t bytes = element_;
    for (std::size_t a = 0; a < axes_.size() && axes_[a].to == bytes; ++a) {
      if (plan_.cuts[a].size == 1) break;
      bytes *= plan_.cuts[a].size;
    }
    return bytes;
  }

 private:
  static constexpr std::size_t kNoAxis = kMaxLoops;

  std::int64_t rows_for_transpose() const {
    // Rows a multiple of a page apart compete for a few cache sets, so they come in fewer. That
    // does not pay if it means twice the seams.
    const bool crowded = axes_[0].from % 4096 == 0 && (axes_[1].to % kLine == 0 || element_ < 4);
    const std::int64_t bytes = sink_ != Sink::stream ? kTuning.cached_tile_run_bytes
                               : crowded             ? kTuning.tile_run_bytes / 2
                                                     : kTuning.tile_run_bytes;
    return std::max<std::int64_t>(bytes / element_, 16);
  }

  /// The most rows, in multiples of `unit`, for which offsets are kept and `side` columns fit in a
  /// stage. That leaves room for a last tile that is longer, for rounding and for headroom.
  std::int64_t most_rows(std::int64_t side, std::int64_t unit) const {
    if (sink_ == Sink::store) return kSideTarget;
    const std::int64_t fitting = (Conveyor::kStageBytes / side - 3 * kLine) / element_;
    return std::min((fitting - (side == 1 ? 1 : 0)) / unit * unit, kSideTarget);
  }

  bool is_taken(std::size_t axis) const { return (taken_ >> axis & 1) != 0; }
  void take(std::size_t axis) {
    taken_ |= std::uint64_t{1} << axis;
    plan_.cuts[axis] = {axes_[axis].extent, 1};
  }
  void take_column(std::size_t axis) {
    take(axis);
    plan_.column_axes.push_back(axis);
  }

  std::int64_t rows() const {
    std::int64_t count = 1;
    for (std::size_t a = 0; a < plan_.end_row_axis; ++a) count *= plan_.cuts[a].size;
    return count;
  }
  std::int64_t columns() const {
    std::int64_t count = 1;
    for (const std::size_t a : plan_.column_axes) count *= plan_.cuts[a].size;
    return count;
  }
  bool column_is_cut() const {
    return !plan_.column_axes.empty() && plan_.cuts[plan_.column_axes.back()].count > 1;
  }

  bool can_add_row() const {
    const std::size_t next = plan_.end_row_axis;
    return next < axes_.size() && !is_taken(next) && axes_[next].to == axes_[0].to * rows();
  }
  std::size_t next_even_column() const {
    const std::int64_t stride = axes_[plan_.column_axes[0]].from * columns();
    for (std::size_t a = 0; a < axes_.size(); ++a) {
      if (!is_taken(a) && axes_[a].from == stride) return a;
    }
    return kNoAxis;
  }
  std::size_t nearest_free_axis() const {
    std::size_t best = kNoAxis;
    for (std::size_t a = 0; a < axes_.size(); ++a) {
      if (is_taken(a)) continue;
      if (best == kNoAxis || std::abs(axes_[a].from) < std::abs(axes_[best].from)) best = a;
    }
    return best;
  }

  /// Bytes of the source that the tile so far reads without leaving a line out.
  std::int64_t source_run() const {
    Axes tile;
    for (std::size_t a = 0; a < axes_.size(); ++a) {
      tile.push_back({plan_.cuts[a].size, axes_[a].from, 0});
    }
    return footprint(tile, element_).element;
  }

  /// Adds columns of any stride, so that a tile is large enough to be worth its overhead.
  void add_columns(std::int64_t target) {
    target = std::min(target, kSideTarget);
    while (!column_is_cut() && 2 * columns() <= target) {
      const std::size_t next = nearest_free_axis();
      if (next == kNoAxis) return;
      take_column(next);
      cut(next, columns(), target, 1, 1);
    }
  }

  /// Cuts the last axis of a group of `total` points, so that tiles have about `target` of them,
  /// and at least `least`. Tiles of a lone axis are a multiple of `unit` long where they can be.
  void cut(std::size_t axis, std::int64_t total, std::int64_t target, std::int64_t unit,
           std::int64_t least) {
    const std::int64_t extent = axes_[axis].extent;
    const std::int64_t inner = total / extent;
    const std::int64_t shortest = divide_up(least, inner);
    const std::int64_t longest = std::max(target / inner, shortest);
    if (extent <= longest) return;
    std::int64_t size = std::max(divide_up(extent, divide_up(extent, longest)), shortest);
    if (round_up(size, unit) <= longest) {
      size = round_up(size, unit);
    } else if (size / unit * unit >= shortest) {
      size = size / unit * unit;
    }
    const std::int64_t count = extent / size + (extent % size >= shortest ? 1 : 0);
    if (count > 1) plan_.cuts[axis] = {size, count};
  }

  std::span<const Axis> axes_;
  std::int64_t element_;
  Sink sink_;
  std::uint64_t taken_ = 0;
  Tiling plan_;
};

/// Bytes of the destination that follow one another without a gap.
std::int64_t dense_bytes(const Block& block) {
  std::int64_t bytes = block.element;
  for (const Axis& axis : block.axes) {
    if (axis.to != bytes) break;
    bytes *= axis.extent;
  }
  return bytes;
}

/// Whether shuffles beat plain loops on a block that needs no transposing.
bool shuffles_pay(const Block& block, Sink sink) {
  const Axis& inner = block.axes[0];
  if (sink == Sink::reduce || (inner.from == 0 && inner.extent >= 16)) return false;
  if (inner.extent < 8 && block.element < 32) return true;
  if (sink == Sink::stream) {
    return block.element < 2 * kLine && (block.element >= 16 || !is_far(inner.from, block.element));
  }
  return block.element < 8 && std::abs(inner.from) < Shuffle::kChunk;
}

}  // namespace

std::size_t nearest_source_axis(std::span<const Axis> axes) {
  std::size_t nearest = 0;
  for (std::size_t a = 1; a < axes.size(); ++a) {
    if (axes[a].from != 0 && std::abs(axes[a].from) < std::abs(axes[nearest].from)) nearest = a;
  }
  return nearest;
}

std::optional<Tiling> plan_tiles(const Block& block, Sink sink) {
  const std::int64_t bytes = volume(block.axes) * block.element;
  const std::size_t nearest = nearest_source_axis(block.axes);
  const bool transposes = nearest != 0 && !is_far(block.axes[nearest].from, block.element);
  const auto shuffle = [&]() -> std::optional<Tiling> {
    return bytes >= kTuning.least_shuffled_bytes ? Planner(block, sink).shuffle() : std::nullopt;
  };
  if (!transposes) return shuffles_pay(block, sink) ? shuffle() : std::nullopt;

  Planner planner(block, sink);
  std::optional<Tiling> tiling = planner.transpose(nearest);
  std::int64_t even_columns = 1;
  for (std::size_t c = 0; c < tiling->even_column_axes; ++c) {
    even_columns *= tiling->cuts[tiling->column_axes[c]].size;
  }
  std::int64_t rows = 1;
  for (std::size_t a = 0; a < tiling->end_row_axis; ++a) rows *= tiling->cuts[a].size;

  const std::int64_t narrow = std::min(rows, even_columns);
  const bool good_kernel = tiling->transposer.side > 1
                               ? tiling->transposer.side >= 4 && rows * even_columns >= 32
                               : narrow >= 8 || (narrow >= 4 && block.element >= 32);
  const bool good_runs = planner.destination_run() >=
                         std::min(dense_bytes(block), (sink == Sink::store ? 1 : 2) * kLine);
  if (good_kernel && good_runs) return tiling;
  if (std::optional<Tiling> shuffled = shuffle()) return shuffled;
  return even_columns >= 4 ? tiling : std::nullopt;
}

}  // namespace ferry::host
