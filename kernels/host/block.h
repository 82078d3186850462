#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "ferry/channel/channel.h"
#include "ferry/detail/inline_vector.h"
#include "kernels/host/shapes.h"

namespace ferry::host {

/// A nest's axes, a box's dimensions and the bytes of an element.
inline constexpr std::size_t kMaxLoops = 2 * kMaxAxes + 1;

/// One integer a loop. Only as many as there are loops are ever set or read.
using Counters = std::array<std::int64_t, kMaxLoops>;
/// Loops, innermost first.
using Axes = detail::InlineVector<Axis, kMaxLoops>;

/// A fraction of some work: from `begin / whole` up to `end / whole`.
struct Portion {
  std::int64_t begin = 0;
  std::int64_t end = 1;
  std::int64_t whole = 1;

  bool is_all() const { return end - begin == whole; }
  /// Whether `count` items are enough to deal out. The same for all portions of one whole.
  bool splits_evenly(std::int64_t count) const {
    constexpr std::int64_t kPlenty = 4096;
    return is_all() || count >= std::min(4 * whole, kPlenty);
  }
  /// Its part of `count` items. Portions that meet get ranges that meet.
  Range of(std::int64_t count) const {
    if (is_all()) return {0, count};
    const auto scale = [&](std::int64_t at) {
      return static_cast<std::int64_t>(static_cast<__int128_t>(at) * count / whole);
    };
    return {scale(begin), scale(end)};
  }
};

/// A nest at its addresses.
struct Block {
  std::byte* to = nullptr;
  const std::byte* from = nullptr;
  std::int64_t element = 0;
  Axes axes{};

  /// Drops unit axes, sorts the rest by a `to` that is never negative, and merges what it can: into
  /// the element too, unless that is a value to be reduced.
  void simplify(bool grow_element);
  /// Runs through one of its axes from the other end.
  void reverse(Axis& axis) {
    from += (axis.extent - 1) * axis.from;
    to += (axis.extent - 1) * axis.to;
    axis = {axis.extent, -axis.from, -axis.to};
  }
  /// Whether two points of a simplified block may write the same byte.
  bool overlaps_itself() const;
};

/// The nest's block at the origin of its walks.
Block block_of(const Nest& nest, const Task& task);

/// The product of the extents.
std::int64_t volume(std::span<const Axis> axes);

/// The offsets of the lowest and one past the highest source byte.
Range source_span(std::span<const Axis> axes, std::int64_t element);

/// The source lines that some loops read, as runs of `element` bytes in ascending order.
struct Footprint {
  std::int64_t start = 0;
  std::int64_t element = 0;
  Axes axes{};
};
Footprint footprint(std::span<const Axis> axes, std::int64_t element);

/// Counts through loops, and keeps the offset on each side.
class Odometer {
 public:
  explicit Odometer(std::span<const Axis> axes, std::int64_t position = 0) : axes_(axes) {
    for (std::size_t a = 0; a < axes.size(); ++a) {
      digits_[a] = position == 0 ? 0 : position % axes[a].extent;
      position = position == 0 ? 0 : position / axes[a].extent;
      from_ += digits_[a] * axes[a].from;
      to_ += digits_[a] * axes[a].to;
    }
  }

  std::int64_t from() const { return from_; }
  std::int64_t to() const { return to_; }
  std::int64_t digit(std::size_t axis) const { return digits_[axis]; }

  /// Moves on by one, and says whether that stayed inside the loops.
  bool advance() {
    for (std::size_t a = 0; a < axes_.size(); ++a) {
      const Axis& axis = axes_[a];
      if (++digits_[a] < axis.extent) {
        from_ += axis.from;
        to_ += axis.to;
        return true;
      }
      digits_[a] = 0;
      from_ -= (axis.extent - 1) * axis.from;
      to_ -= (axis.extent - 1) * axis.to;
    }
    return false;
  }

 private:
  std::span<const Axis> axes_;
  Counters digits_;
  std::int64_t from_ = 0;
  std::int64_t to_ = 0;
};

/// Cuts a range of a box's points, numbered with dimension 0 fastest, into a few boxes. Calls
/// `visit(lo, extents)` for each, in order.
template <class Visit>
void for_each_slab(std::span<const std::int64_t> extents, Range range, Visit&& visit) {
  Counters lo;
  Counters size;
  while (range.begin < range.end) {
    const std::int64_t left = range.end - range.begin;
    std::int64_t position = range.begin;
    std::int64_t points = 1;
    bool growing = true;
    for (std::size_t d = 0; d < extents.size(); ++d) {
      lo[d] = position % extents[d];
      position /= extents[d];
      size[d] = growing ? std::min(extents[d] - lo[d], left / points) : 1;
      growing = growing && size[d] == extents[d];
      points *= size[d];
    }
    visit(lo, size);
    range.begin += points;
  }
}

/// Calls `visit(slab)` for a few blocks, not simplified, that make up a portion of a block's points
/// in the order of its axes; or of its bytes, if it `cuts_element`.
template <class Visit>
void for_each_slab(const Block& block, Portion portion, bool cuts_element, Visit&& visit) {
  Axes axes;
  if (cuts_element) axes.push_back({block.element, 1, 1});
  axes.append(block.axes);
  Counters extents;
  std::ranges::transform(axes, extents.begin(), &Axis::extent);
  const auto visit_box = [&](const Counters& lo, const Counters& size) {
    Block slab{block.to, block.from, cuts_element ? 1 : block.element};
    for (std::size_t a = 0; a < axes.size(); ++a) {
      slab.from = displaced(slab.from, lo[a] * axes[a].from);
      slab.to = displaced(slab.to, lo[a] * axes[a].to);
      slab.axes.push_back({size[a], axes[a].from, axes[a].to});
    }
    visit(slab);
  };
  for_each_slab({extents.data(), axes.size()}, portion.of(volume(axes)), visit_box);
}

}  // namespace ferry::host
