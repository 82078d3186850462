#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/host/block.h"
#include "kernels/host/tiling.h"

namespace ferry::host {

/// The order of a block's tiles. A few neighbours in the source make a *panel*, which is prefetched
/// as one. Panels go along the source for a *band*, and bands go in the destination's order.
class TileGrid {
 public:
  TileGrid() = default;
  /// A panel has up to `panel_bytes` of each run in the source, and a band up to `band_tiles`
  /// tiles. The first `fixed_axes` axes are not taken into bands, but a panel may have up to
  /// `tiles_in_order` tiles along the last of them.
  TileGrid(const Block& block, const Cuts& cuts, std::int64_t panel_bytes, std::int64_t band_tiles,
           std::size_t fixed_axes, std::int64_t tiles_in_order);

  /// Some at the end of a band may be missing.
  std::int64_t panels() const { return volume(loops_); }
  std::int64_t band_panels() const { return band_panels_; }
  std::size_t panel_axis() const { return panel_axis_; }
  std::int64_t panel_tiles() const { return panel_tiles_; }
  /// Whether a band has several tiles along this axis.
  bool runs_along(std::size_t axis) const {
    return inner_loop_[axis] != kNone || (axis == panel_axis_ && panel_tiles_ > 1);
  }
  /// From one panel to the next, in the source.
  std::int64_t panel_stride() const { return loops_[0].from; }

 private:
  friend class TileWalk;
  static constexpr std::uint8_t kNone = UINT8_MAX;

  /// Those within a band, and then one for each axis.
  Axes loops_{};
  std::size_t band_loops_ = 0;
  /// For each axis, its loop within a band.
  Order inner_loop_{};
  std::size_t last_band_axis_ = 0;
  std::int64_t band_panels_ = 1;
  std::size_t panel_axis_ = 0;
  std::int64_t panel_tiles_ = 1;
};

/// Goes through the panels of a grid.
class TileWalk {
 public:
  TileWalk(const TileGrid& grid, std::int64_t position)
      : grid_(grid), odometer_(grid.loops_, position), place_(position % grid.band_panels_) {}

  std::int64_t from() const { return odometer_.from(); }
  std::int64_t to() const { return odometer_.to(); }
  std::int64_t place_in_band() const { return place_; }
  /// Whether the panel before was a step back along the innermost loop.
  bool follows() const { return odometer_.digit(0) != 0; }
  /// The number along an axis of the panel's first tile, which is too high if it is missing.
  std::int64_t digit(std::size_t axis) const {
    std::int64_t number = odometer_.digit(grid_.band_loops_ + axis);
    if (const std::size_t loop = grid_.inner_loop_[axis]; loop != TileGrid::kNone) {
      number = number * grid_.loops_[loop].extent + odometer_.digit(loop);
    }
    return axis == grid_.panel_axis_ ? number * grid_.panel_tiles_ : number;
  }
  /// How many tiles the panel has; none if it is missing.
  std::int64_t tiles(const Cuts& cuts) const {
    const std::size_t last = grid_.last_band_axis_;
    if (digit(last) >= cuts[last].count) return 0;
    return std::min(grid_.panel_tiles_, cuts[grid_.panel_axis_].count - digit(grid_.panel_axis_));
  }
  void advance() {
    odometer_.advance();
    if (++place_ == grid_.band_panels_) place_ = 0;
  }

 private:
  const TileGrid& grid_;
  Odometer odometer_;
  std::int64_t place_;
};

}  // namespace ferry::host
