#include "kernels/host/slab.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <limits>

#include "kernels/host/tiling.h"

namespace ferry::host {
namespace {

/// An axis that is cut, into pieces of `unit` points.
struct Knife {
  std::size_t axis;
  std::int64_t unit;
  std::int64_t pieces;
};
using Knives = detail::InlineVector<Knife, kMaxLoops>;

struct Carving {
  /// Empty if the block has no fit cut.
  Knives knives{};
  /// The places in the destination at which two neighbouring portions meet.
  double meetings = 1;
};

/// Takes axes, outermost first, until their pieces can be dealt out evenly. Where pieces would be
/// too thin in the source, they are made a line wide, or the axis stays whole; cores then meet once
/// for each point across a piece.
Carving carve(const Block& block, std::int64_t whole) {
  const double share = double(volume(block.axes) * block.element) / double(whole);
  const double reads_per_meeting =
      share >= kTuning.far_share_bytes ? kTuning.far_reads_per_meeting : kTuning.reads_per_meeting;
  Knives knives;
  std::int64_t pieces = 1;
  double meetings = 1;
  for (std::size_t a = block.axes.size(); a-- > 0;) {
    const auto [extent, from, to] = block.axes[a];
    const std::int64_t stride = from == 0 ? to : std::min(std::abs(from), to);
    if (stride == 0) continue;  // A reduction along this axis.
    const std::int64_t thickness = std::clamp<std::int64_t>(extent * pieces / whole, 1, extent);
    const auto cell =
        static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(divide_up(kLine, stride)));
    const double reads = share / double(std::max(thickness * stride, kLine)) / reads_per_meeting;
    const bool is_costly = reads > meetings * double(extent - 1);
    const bool is_thin = thickness * stride < kLine;
    if (is_costly || (is_thin && 2 * extent < 3 * cell)) {
      meetings *= double(extent);
      continue;
    }
    // Otherwise whole cells only if that keeps the slabs even enough.
    const std::int64_t unit = is_thin || thickness >= 4 * cell ? cell : 1;
    knives.push_back({a, unit, divide_up(extent, unit)});
    pieces *= knives.back().pieces;
    if (pieces % whole == 0 || pieces >= 4 * whole) return {knives, meetings};
    meetings *= double(unit);
  }
  return {.meetings = meetings};
}

}  // namespace

std::int64_t quickest_threads(const Block& block, double effort, Range threads) {
  std::int64_t best = threads.end;
  double least = std::numeric_limits<double>::infinity();
  for (std::int64_t count = threads.end; count >= threads.begin && effort / double(count) < least;
       count /= 2) {
    const double meetings = count > 1 ? carve(block, count).meetings : 0;
    const double time = effort / double(count) + meetings * kTuning.meeting_ns;
    if (time < least) best = count;
    least = std::min(least, time);
  }
  return best;
}

detail::InlineVector<Block, 3> slabs_of(const Block& block, Portion portion) {
  detail::InlineVector<Block, 3> slabs;
  if (portion.is_all() || portion.begin == portion.end || !transposes(block)) return slabs;
  Knives knives = carve(block, portion.whole).knives;
  if (knives.empty()) return slabs;
  std::ranges::reverse(knives);
  Counters pieces;
  std::ranges::transform(knives, pieces.begin(), &Knife::pieces);
  std::int64_t count = 1;
  for (const Knife& knife : knives) count *= knife.pieces;

  const auto add_slab = [&](const Counters& lo, const Counters& size) {
    slabs.push_back(block);
    Block& slab = slabs.back();
    for (std::size_t k = 0; k < knives.size(); ++k) {
      Axis& axis = slab.axes[knives[k].axis];
      const std::int64_t begin = lo[k] * knives[k].unit;
      slab.from += begin * axis.from;
      slab.to += begin * axis.to;
      axis.extent = std::min(size[k] * knives[k].unit, axis.extent - begin);
    }
  };
  for_each_slab({pieces.data(), knives.size()}, portion.of(count), add_slab);
  return slabs;
}

}  // namespace ferry::host
