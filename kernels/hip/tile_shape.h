#pragma once

// The choice of a tile: a box of a nest's axes that makes long runs on both sides.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <numeric>

#include "kernels/hip/dense.h"

namespace ferry::hip {

/// The most axes along which a tile is longer than 1.
inline constexpr std::size_t kMostTileAxes = 12;

class TileShape {
 public:
  /// A tile of at most `most_bytes`, unless one element is larger. It starts as one element, and
  /// doubles along the fastest unfinished axis of whichever side has the shorter run. The
  /// destination's run is shared among so many `arrays`.
  TileShape(const Nest& nest, std::int64_t most_bytes, std::int64_t arrays) : nest_(nest) {
    const std::size_t rank = nest.axes.size();
    extents_.fill(1);
    doubled_.fill(1);
    std::iota(by_destination_.begin(), by_destination_.end(), 0);
    by_source_ = by_destination_;
    // An axis that repeats the source does nothing for its runs, so it goes last.
    const auto pace = [&](std::size_t k) {
      return static_cast<std::uint64_t>(std::abs(nest.axes[k].from)) - 1;
    };
    std::sort(by_source_.begin(), by_source_.begin() + rank,
              [&](std::size_t a, std::size_t b) { return pace(a) < pace(b); });

    for (bool grew = rank != 0; grew;) {
      const Side source = side(by_source_, &Axis::from);
      Side destination = side(by_destination_, &Axis::to);
      destination.run /= arrays;
      if (destination.next == rank) break;
      // An axis that is cut in two pays for a halo as well.
      if (2 * doubled_[destination.next] >= nest.axes[destination.next].extent) {
        destination.run /= 2;
      }
      const auto [shorter, longer] = std::minmax(
          destination, source, [](const Side& a, const Side& b) { return a.run < b.run; });
      grew = grow(shorter.next, most_bytes) ||
             (longer.next != shorter.next && grow(longer.next, most_bytes));
    }
  }

  std::int64_t extent(std::size_t axis) const { return extents_[axis]; }
  /// The nest's axes, from the fastest in the source to the slowest.
  std::span<const std::uint8_t> source_order() const {
    return {by_source_.data(), nest_.axes.size()};
  }

  /// Whether an axis of this stride is best read as part of a source row that spans `span` so far.
  static bool joins_row(std::int64_t stride, std::int64_t span) {
    return std::abs(stride) < span + kSectorBytes;
  }

 private:
  using Order = std::array<std::uint8_t, kMaxAxes>;

  struct Side {
    std::int64_t run;  ///< The bytes along the side's fastest axes.
    std::size_t next;  ///< The fastest axis that the tile does not span, or the rank.
  };

  Side side(const Order& order, std::int64_t Axis::*stride) const {
    // Elements with gaps between them cost up to a sector each.
    std::int64_t run =
        std::max(nest_.element,
                 std::min<std::int64_t>(std::abs(nest_.axes[order[0]].*stride), kSectorBytes));
    for (std::size_t i = 0; i < nest_.axes.size(); ++i) {
      run *= extents_[order[i]];
      if (extents_[order[i]] < nest_.axes[order[i]].extent) return {run, order[i]};
    }
    return {run, nest_.axes.size()};
  }

  /// An extent of at most `most` that covers `whole` with little overlap, and is as round as can
  /// be.
  static std::int64_t even_share(std::int64_t whole, std::int64_t most) {
    if (whole <= std::max<std::int64_t>(most, 3)) return whole;
    const std::int64_t tiles = ((whole - 1) >> std::countr_zero<std::uint64_t>(most)) + 1;
    const std::int64_t allowed = whole + whole / 8;
    if (most * tiles <= allowed) return most;
    const std::int64_t least = divide_up(whole, tiles);
    for (std::int64_t unit = most / 2; unit > 1; unit /= 2) {
      const std::int64_t extent = (least + unit - 1) & -unit;
      if (extent * tiles <= allowed) return extent;
    }
    return least;
  }

  bool grow(std::size_t axis, std::int64_t most_bytes) {
    const std::int64_t before = extents_[axis];
    if (before == 1 && axes_ == kMostTileAxes) return false;
    extents_[axis] = even_share(nest_.axes[axis].extent, 2 * doubled_[axis]);
    if (!fits(most_bytes)) {
      extents_[axis] = before;
      return false;
    }
    doubled_[axis] *= 2;
    if (before == 1) ++axes_;
    return true;
  }

  /// Source rows take more room than their payload, for their gaps and their misalignment.
  bool fits(std::int64_t most_bytes) const {
    std::int64_t payload = nest_.element;
    std::int64_t span = nest_.element;
    std::int64_t rows = 1;
    for (const std::size_t k : source_order()) {
      if (extents_[k] == 1) continue;
      payload *= extents_[k];
      if (joins_row(nest_.axes[k].from, span)) {
        span += (extents_[k] - 1) * std::abs(nest_.axes[k].from);
      } else {
        rows *= extents_[k];
      }
    }
    return payload <= most_bytes && rows * (span + 2 * kWordBytes) <= most_bytes + most_bytes / 2;
  }

  const Nest& nest_;
  Order by_source_;
  Order by_destination_;
  std::array<std::int64_t, kMaxAxes> extents_;
  std::array<std::int64_t, kMaxAxes> doubled_;  ///< The power of two that each extent stands for.
  std::size_t axes_ = 0;
};

}  // namespace ferry::hip
