#include "kernels/host/tiles.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>

#include "kernels/host/conveyor.h"
#include "kernels/host/shuffle.h"
#include "kernels/host/weave.h"

namespace ferry::host {
namespace {

/// The offsets on one side of each point of some loops, as far as they fit.
class Offsets {
 public:
  void list(std::span<const Axis> axes, std::int64_t Axis::*side) {
    offsets_[0] = 0;
    size_ = 1;
    for (const Axis& axis : axes) {
      const std::int64_t inner = size_;
      size_ = std::min(inner * axis.extent, Tiling::kMaxSide);
      if (inner == 1) {
        for (std::int64_t i = 1; i < size_; ++i) offsets_[i] = i * axis.*side;
      } else {
        for (std::int64_t i = inner; i < size_; ++i) offsets_[i] = offsets_[i - inner] + axis.*side;
      }
    }
  }

  std::int64_t size() const { return size_; }
  std::int64_t operator[](std::int64_t index) const { return offsets_[index]; }
  const std::int64_t* data() const { return offsets_.data(); }
  std::span<const std::int64_t> first(std::int64_t count) const {
    return std::span(offsets_).first(count);
  }

 private:
  std::array<std::int64_t, Tiling::kMaxSide> offsets_;
  std::int64_t size_ = 0;
};

/// Goes through tiles in the destination's order, a strip of columns at a time. While it moves one
/// tile it prefetches a later one in the source's order, so memory sees long runs on both sides.
class TileMover {
 public:
  TileMover(const Block& block, const Tiling& tiling, Sink sink, Mover& mover)
      : block_(block), tiling_(tiling), sink_(sink), mover_(mover) {
    Axes largest;
    Axes usual;
    for (std::size_t a = 0; a < block.axes.size(); ++a) {
      const auto [extent, from, to] = block.axes[a];
      const auto [size, count] = tiling.cuts[a];
      grid_.push_back({count, size * from, size * to});
      largest.push_back({std::max(size, extent - (count - 1) * size), from, to});
      usual.push_back({size, from, to});
    }
    list_rows(largest);
    list_columns(largest);
    if (shuffle_) pick_weaver();
    if (sink_ == Sink::stream && joined_ * run_bytes_ < 2 * kLine) sink_ = Sink::store;
    if (block.axes[0].to != block.element) sink_ = Sink::store;
    plan_strips();
    if (mover.transfer_bytes() >= kTuning.tile_prefetch_bytes) plan_lookahead(usual);
  }

  void move(Portion portion) {
    const Range tiles = portion.of(volume(grid_));
    if (tiles.begin == tiles.end) return;
    if (sink_ == Sink::stream) conveyor_.open_runs(divide_up(column_to_.size(), joined_));
    Odometer tile(grid_, tiles.begin);
    Odometer later = tile;
    std::int64_t unfetched = tiles.end - tiles.begin;
    const auto look_ahead = [&] {
      if (unfetched-- <= 0) return conveyor_.look_ahead({}, 0);
      const std::byte* const base = displaced(block_.from, later.from() + footprint_start_);
      conveyor_.look_ahead({base, footprint_.first(footprint_.size()), footprint_bytes_}, pace_);
      later.advance();
    };
    for (std::int64_t i = 0; i < lead_; ++i) look_ahead();
    for (std::int64_t t = tiles.begin; t < tiles.end; ++t, tile.advance()) {
      if (lead_ > 0) look_ahead();
      resumed_ = t > tiles.begin && tile.digit(tiling_.end_row_axis - 1) > 0;
      move_tile(tile);
    }
  }

 private:
  void list_rows(std::span<const Axis> tile) {
    const std::span<const Axis> rows = tile.first(tiling_.end_row_axis);
    run_bytes_ = volume(rows) * block_.element;
    if (tiling_.transposer.kernel != nullptr) return row_from_.list(rows, &Axis::from);
    Axes cell(rows.first(tiling_.first_row_axis + 1));
    cell.back().extent = tiling_.cell_items;
    shuffle_.emplace(cell, block_.element);
    row_from_.list(rows.subspan(cell.size()), &Axis::from);
  }

  void list_columns(std::span<const Axis> tile) {
    Axes columns;
    for (const std::size_t a : tiling_.column_axes) columns.push_back(tile[a]);
    column_from_.list(columns, &Axis::from);
    column_to_.list(columns, &Axis::to);
    even_ = volume(std::span<const Axis>(columns).first(tiling_.even_column_axes));
    if (tiling_.cuts[tiling_.end_row_axis - 1].count > 1) return;
    for (const Axis& axis : columns) {
      if (axis.to != joined_ * run_bytes_) break;
      joined_ *= axis.extent;
    }
  }

  void pick_weaver() {
    const std::int64_t element = block_.element;
    const Axis& first = block_.axes[0];
    if (tiling_.first_row_axis == 1 && block_.axes[1].from == element) {
      weaver_ = merger_for(element, first.extent);
    } else if (tiling_.first_row_axis == 0 && !tiling_.column_axes.empty()) {
      const std::size_t across = tiling_.column_axes[0];
      const Axis& planes = block_.axes[across];
      if (planes.from != element || first.from != planes.extent * element) return;
      if (tiling_.cuts[across].count == 1) weaver_ = splitter_for(element, planes.extent);
      if (weaver_.kernel != nullptr) even_ = planes.extent;
    }
  }

  void plan_strips() {
    if (sink_ == Sink::store) return;
    // Columns that join up are staged as they will lie. Others keep clear of each other's sets.
    pitch_ = joined_ > 1 ? run_bytes_ : (round_up(run_bytes_, kLine) + kLine) | kLine;
    const std::int64_t side = tiling_.transposer.side;
    strip_ = std::max(kTuning.strip_bytes / pitch_, shuffle_ ? std::int64_t{1} : 4);
    const std::int64_t line = side > 1 ? kLine / block_.element : 1;
    strip_ = std::min(round_up(strip_, line), Conveyor::kStageBytes / pitch_ / side * side);
    if (strip_ > even_ || shuffle_) strip_ = std::max<std::int64_t>(strip_ / even_, 1) * even_;
    const Axis staged{std::min(strip_, column_to_.size()), 0, pitch_};
    column_staged_.list({&staged, 1}, &Axis::to);
  }

  void plan_lookahead(std::span<const Axis> tile) {
    const Footprint lines = footprint(tile, block_.element);
    footprint_.list(lines.axes, &Axis::from);
    footprint_start_ = lines.start;
    footprint_bytes_ = lines.element;
    std::int64_t offsets = past_line(displaced(block_.from, footprint_start_));
    for (const Axis& axis : lines.axes) offsets |= axis.from;
    const std::int64_t slack = offsets % kLine == 0 ? 0 : kLine - 1;
    const std::int64_t fetched = footprint_.size() * divide_up(footprint_bytes_ + slack, kLine);
    lead_ = std::min<std::int64_t>(divide_up(kTuning.tile_lead_bytes, fetched * kLine), 8);
    pace_ = divide_up(fetched * Conveyor::kTurnBytes, volume(tile) * block_.element);
  }

  /// How far the current tile reaches along an axis.
  std::int64_t size_along(std::size_t axis, const Odometer& tile) const {
    const auto [size, count] = tiling_.cuts[axis];
    return tile.digit(axis) + 1 < count ? size : block_.axes[axis].extent - (count - 1) * size;
  }

  void move_tile(const Odometer& tile) {
    to_ = block_.to + tile.to();
    from_ = block_.from + tile.from();
    std::int64_t columns = 1;
    for (const std::size_t a : tiling_.column_axes) columns *= size_along(a, tile);
    rows_ = 1;
    for (std::size_t a = tiling_.first_row_axis + 1; a < tiling_.end_row_axis; ++a) {
      rows_ *= size_along(a, tile);
    }
    items_ = size_along(tiling_.first_row_axis, tile);

    if (sink_ == Sink::store) return fill_columns(to_, column_to_.data(), {0, columns});
    const std::int64_t side = tiling_.transposer.side;
    for (std::int64_t begin = 0, end = 0; begin < columns; begin = end) {
      end = std::min(begin + strip_, columns);
      if (strip_ < even_) end = std::min(end, (begin / even_ + 1) * even_);
      // A narrow last strip is widened backwards, and only its own columns are sent on.
      const std::int64_t first = std::min(begin, end - side);
      std::byte* const stage = conveyor_.stage();
      fill_columns(stage, column_staged_.data(), {first, end});

      drain(stage + (begin - first) * pitch_, {begin, end});
    }
  }

  /// Puts the `k`th of the columns at `to + offsets[k]`.
  void fill_columns(std::byte* to, const std::int64_t* offsets, Range columns) {
    for (std::int64_t j = columns.begin; j < columns.end;) {
      const std::int64_t* const offset = offsets + (j - columns.begin);
      const std::byte* const from = from_ + column_from_[j];
      if (weaver_.kernel != nullptr && items_ >= weaver_.least_count) {
        weave(to + *offset, from, even_ > 1 ? offset[1] - offset[0] : block_.axes[0].from);
        j += even_;
        continue;
      }
      if (shuffle_) {
        shuffle_->run(to + *offset, from, {row_from_.first(rows_), items_}, conveyor_);
        ++j;
        continue;
      }
      const std::int64_t count = std::min(even_, columns.end - j);
      tiling_.transposer.kernel({.to = to,
                                 .from = from,
                                 .row_offsets = row_from_.data(),
                                 .column_offsets = offset,
                                 .rows = rows_ * items_,
                                 .columns = count,
                                 .element = block_.element,
                                 .from_step = block_.axes[tiling_.column_axes[0]].from,
                                 .to_step = block_.axes[0].to},
                                conveyor_);
      j += count;
    }
  }

  void weave(std::byte* to, const std::byte* from, std::int64_t plane_stride) {
    for (const std::int64_t row : row_from_.first(rows_)) {
      weaver_.kernel(to, from + row, plane_stride, items_, conveyor_);
      to += items_ * block_.axes[tiling_.first_row_axis].to;
    }
  }

  /// Sends staged columns on to the destination.
  void drain(std::byte* staged, Range columns) {
    const std::int64_t bytes = rows_ * items_ * block_.axes[tiling_.first_row_axis].to;
    if (sink_ == Sink::stream) {
      const std::int64_t run = joined_ == 1 ? columns.begin : columns.begin / joined_;
      return conveyor_.send(
          {to_, column_to_.data(), staged, pitch_, bytes, columns.begin, columns.end, joined_}, run,
          resumed_);
    }
    for (std::int64_t j = columns.begin; j < columns.end;) {
      const std::int64_t count = std::min(joined_ - j % joined_, columns.end - j);
      const Axis values{count * bytes / block_.element, block_.element, block_.element};
      mover_.move(Plane{to_ + column_to_[j], staged, block_.element, values});
      staged += count * pitch_;
      j += count;
    }
  }

  const Block& block_;
  const Tiling& tiling_;
  Sink sink_;
  Mover& mover_;
  /// The loops over tiles.
  Axes grid_;

  std::optional<Shuffle> shuffle_;
  Weaver weaver_;
  Offsets row_from_;
  Offsets column_from_;
  Offsets column_to_;
  Offsets column_staged_;
  std::int64_t run_bytes_ = 0;  ///< In the longest column.
  std::int64_t even_ = 1;       ///< Columns in a row that step evenly through the source.
  std::int64_t joined_ = 1;     ///< Columns in a row that make one run in the destination.
  std::int64_t strip_ = 0;      ///< Columns staged at once.
  std::int64_t pitch_ = 0;

  Offsets footprint_;
  std::int64_t footprint_start_ = 0;
  std::int64_t footprint_bytes_ = 0;
  std::int64_t lead_ = 0;  ///< Tiles between the one prefetched and the one moved.
  std::int64_t pace_ = 0;  ///< Lines prefetched in each turn of the conveyor.
  Conveyor conveyor_;

  // The current tile. Its rows are `rows_` times `items_` along the first row axis.
  std::byte* to_ = nullptr;
  const std::byte* from_ = nullptr;
  std::int64_t rows_ = 0;
  std::int64_t items_ = 0;
  bool resumed_ = false;  ///< Whether its runs go on from those of the tile before.
};

/// Apart from its caller, so that blocks which need no tiles do not pay for the large frame.
[[gnu::noinline]] void move_tiles(const Block& block, const Tiling& tiling, Portion portion,
                                  Sink sink, Mover& mover) {
  TileMover(block, tiling, sink, mover).move(portion);
}

}  // namespace

bool move_by_tiles(const Block& block, Portion portion, Sink sink, Mover& mover) {
  if (block.axes.empty() || block.element >= kTuning.stream_run_bytes ||
      volume(block.axes) * block.element < kTuning.least_tiled_bytes ||
      (sink == Sink::reduce && block.axes[0].to != block.element)) {
    return false;
  }
  Block forward = block;
  const std::size_t nearest = nearest_source_axis(block.axes);
  if (nearest != 0 && block.axes[nearest].from < 0) forward.reverse(forward.axes[nearest]);
  const std::optional<Tiling> tiling = plan_tiles(forward, sink);
  if (!tiling) return false;
  move_tiles(forward, *tiling, portion, sink, mover);
  return true;
}

}  // namespace ferry::host
