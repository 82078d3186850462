#include "kernels/host/tile_walk.h"

#include <algorithm>
#include <cstdlib>

namespace ferry::host {
namespace {

/// Splits up to `most` turns off a loop, evenly, and returns them as a loop of their own.
Axis split(Axis& loop, std::int64_t most) {
  const std::int64_t parts = divide_up(loop.extent, most);
  const Axis inner{divide_up(loop.extent, parts), loop.from, loop.to};
  loop = {parts, inner.extent * loop.from, inner.extent * loop.to};
  return inner;
}

}  // namespace

TileGrid::TileGrid(const Block& block, const Cuts& cuts, std::int64_t panel_bytes,
                   std::int64_t band_tiles, std::size_t fixed_axes, std::int64_t tiles_in_order) {
  Axes outer;
  for (std::size_t a = 0; a < cuts.size(); ++a) {
    const Axis& axis = block.axes[a];
    outer.push_back({cuts[a].count, cuts[a].size * axis.from, cuts[a].size * axis.to});
    inner_loop_.push_back(kNone);
  }
  std::int64_t room = band_tiles;
  bool is_first = true;
  for (const std::size_t a : source_order(block.axes)) {
    if (outer[a].extent == 1) continue;
    if (a < fixed_axes) room = is_first && a + 1 == fixed_axes ? tiles_in_order : 1;
    if (room < 2 || loops_.size() + cuts.size() == kMaxLoops) break;
    if (is_first) {
      panel_axis_ = a;
      const std::int64_t wanted = divide_up(panel_bytes, std::abs(outer[a].from));
      panel_tiles_ = split(outer[a], std::min(wanted, room)).extent;
      room /= panel_tiles_;
      is_first = false;
    }
    if (a < fixed_axes) break;
    if (outer[a].extent > 1 && room > 1) {
      inner_loop_[a] = static_cast<std::uint8_t>(loops_.size());
      loops_.push_back(split(outer[a], room));
      last_band_axis_ = a;
      band_panels_ *= loops_.back().extent;
      room /= loops_.back().extent;
    }
    if (outer[a].extent > 1) break;
  }
  band_loops_ = loops_.size();
  loops_.append(outer);
}

}  // namespace ferry::host
