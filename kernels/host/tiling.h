#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "ferry/detail/inline_vector.h"
#include "kernels/host/block.h"

namespace ferry::host {

/// How tiles cut one axis.
struct Cut {
  std::int64_t size = 1;  ///< Of every tile but the last.
  std::int64_t count = 1;
  std::int64_t last = 1;  ///< What is left, which may be more than `size`.

  std::int64_t least() const { return std::min(size, last); }
  std::int64_t most() const { return std::max(size, last); }
  std::int64_t extent_of(std::int64_t tile) const { return tile + 1 < count ? size : last; }
};
using Cuts = detail::InlineVector<Cut, kMaxLoops>;

/// The numbers of some axes.
using Order = detail::InlineVector<std::uint8_t, kMaxLoops>;

/// The axes that move in the source, nearest first.
Order source_order(std::span<const Axis> axes);

/// Whether the destination's order would come back to the same source lines again and again.
bool transposes(const Block& block);

/// Cuts a simplified block into boxes of roughly `bytes`, whose runs are about twice as long in the
/// source as in the destination: a read must be waited for, and a write need not.
Cuts cut_into_tiles(const Block& block, std::int64_t bytes);

/// Goes through tiles in the destination's order, but for a short innermost loop over a *band* of
/// tiles along one axis. A last band may be short, and its missing tiles are still counted.
class TileWalk {
 public:
  /// The loops for a walk.
  static Axes loops_of(const Block& block, const Cuts& cuts, std::size_t band_axis,
                       std::int64_t band);

  TileWalk(const Axes& loops, std::size_t band_axis, std::int64_t position)
      : odometer_(loops, position), band_axis_(band_axis), band_(loops[0].extent) {}

  std::int64_t from() const { return odometer_.from(); }
  std::int64_t to() const { return odometer_.to(); }
  std::int64_t place_in_band() const { return odometer_.digit(0); }
  /// The tile's number along an axis.
  std::int64_t digit(std::size_t axis) const {
    const std::int64_t own = odometer_.digit(axis + 1);
    return axis == band_axis_ ? own * band_ + place_in_band() : own;
  }
  bool exists(const Cuts& cuts) const { return digit(band_axis_) < cuts[band_axis_].count; }
  void advance() { odometer_.advance(); }

 private:
  Odometer odometer_;
  std::size_t band_axis_;
  std::int64_t band_;
};

}  // namespace ferry::host
