#include "runtime/planner/staging.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "runtime/model/arithmetic.h"
#include "runtime/model/refusal.h"
#include "runtime/planner/tuning.h"

namespace ferry::runtime {
namespace {

/// The same boxes with no addresses of their own, so that a lookup only tells good from bad.
std::shared_ptr<const Target> bounds_only(Target target, std::uint32_t slot) {
  for (Patch& patch : target.patches) {
    patch = {patch.bounds, {slot, 0}, Point::filled(target.rank, 0)};
  }
  return std::make_shared<const Target>(std::move(target));
}

/// What a strand is split along: its element's bytes, each axis, then its points.
Point extents_of(const Strand& strand) {
  Point extents{strand.source_element()};
  for (const Axis& axis : strand.nest.axes) extents.push_back(axis.extent);
  extents.push_back(strand.points.count);
  return extents;
}

/// The part of the strand within a box of `extents_of`. An element extent of 0 keeps it whole.
Strand chunk_of(Strand strand, const Box& box) {
  Nest& nest = strand.nest;
  if (box.extents[0] != 0) {
    nest.from.offset += box.lo[0];
    nest.to.offset += box.lo[0];
    nest.element = box.extents[0];
  }
  for (std::size_t i = 0; i < nest.axes.size(); ++i) {
    nest.from.offset += box.lo[i + 1] * nest.axes[i].from;
    nest.to.offset += box.lo[i + 1] * nest.axes[i].to;
    nest.axes[i].extent = box.extents[i + 1];
  }
  const std::int64_t skipped = box.lo.back();
  strand.points.count = box.extents.back();
  if (strand.points.boxes) strand.points.first += skipped;
  nest.from.offset += skipped * nest.from_walk.per_point;
  nest.to.offset += skipped * nest.to_walk.per_point;
  for (std::optional<Lookup>* lookup : {&strand.gather, &strand.scatter, &strand.guard}) {
    if (!*lookup) continue;
    Lookup& moved = **lookup;
    (moved.ranges ? moved.ranges->first_entry : moved.index.offset) +=
        skipped * moved.walk.per_point;
  }
  simplify(nest, strand.element());
  return strand;
}

/// Halves a tile of `extents_of(strand)` until it fits. It cuts where that shortens the runs of
/// neither side, for as long as it can, so a transpose ends up with square tiles.
Point fit_tile(const Strand& strand, std::int64_t element, std::int64_t limit, Favour favour) {
  Point tile = extents_of(strand);
  tile[0] = element;
  const auto span = [&](std::size_t d) -> double {
    if (tile[d] == 1) return 0;
    if (d == tile.size() - 1) return std::numeric_limits<double>::max();
    const Axis& axis = strand.nest.axes[d - 1];
    const auto pace = [&](std::int64_t stride, Favour other) {
      return static_cast<double>(stride) * (favour == other ? kTuning.far_run_ratio : 1);
    };
    const double to = pace(axis.to, Favour::source);
    const double near =
        axis.from == 0 ? to : std::min(pace(magnitude(axis.from), Favour::destination), to);
    return std::max(near, 1.0) * static_cast<double>(tile[d]);
  };
  while (Box::of(tile).volume() > limit) {
    std::size_t widest = 1;
    for (std::size_t d = 2; d < tile.size(); ++d) {
      if (span(d) >= span(widest)) widest = d;
    }
    if (tile[widest] == 1) widest = 0;
    if (widest == 0 && strand.reduction) {
      refuse<Code::limit_exceeded>("a value of the reduction has ", element,
                                   " bytes, but `staging_bytes` leaves only ", limit, " a chunk");
    }
    // Round sizes keep later chunks as well aligned as the first.
    const std::int64_t half = ceil_div<std::int64_t>(tile[widest], 2);
    tile[widest] = half > 256 ? round_up(half, 128) : half;
  }
  return tile;
}

void split_bundle(std::span<const Strand> bundle, std::int64_t element, std::int64_t limit,
                  Favour favour, const std::function<void(const Strands&)>& take) {
  Point extents = extents_of(bundle[0]);
  const Point tile = fit_tile(bundle[0], element, limit, favour);
  extents[0] = element;
  Box box = Box::of(tile);
  for (std::size_t d = 0; d < tile.size();) {
    for (d = 0; d < tile.size(); ++d) box.extents[d] = std::min(tile[d], extents[d] - box.lo[d]);
    if (tile[0] == element) box.extents[0] = 0;
    Strands chunk;
    for (const Strand& strand : bundle) chunk.push_back(chunk_of(strand, box));
    take(chunk);
    for (d = 0; d < tile.size() && (box.lo[d] += tile[d]) >= extents[d]; ++d) box.lo[d] = 0;
  }
}

}  // namespace

void Staged::add(const Strand& strand, Packing packing, Depot packed_into, Depot unpacked_from) {
  constexpr std::uint64_t kLine = 128;
  const std::int64_t size = strand.source_bytes();
  const auto alignment = std::bit_floor(static_cast<std::uint64_t>(size) / 8);
  bytes =
      round_up(bytes, static_cast<std::int64_t>(std::clamp<std::uint64_t>(alignment, 1, kLine)));

  // Bad indices of a gather are packed as zeros, so that no stale bytes travel on.
  Strand pack{.nest = strand.nest,
              .points = strand.points,
              .from = strand.from,
              .to = packed_into.memory,
              .gather = strand.gather,
              .counts_bad = strand.counts_bad && strand.gather,
              .reads_zeros = strand.gather.has_value()};
  Strand unpack = strand;
  unpack.from = unpacked_from.memory;
  unpack.gather = strand.guard;  // It stays too: a snapshot's last hop may be staged again.
  unpack.reads_zeros = false;
  if (unpack.gather)
    unpack.gather->target = bounds_only(*strand.gather->target, unpacked_from.slot);
  pack.nest.element = strand.source_element();
  pack.nest.to = {packed_into.slot, bytes};
  unpack.nest.from = {unpacked_from.slot, bytes};

  // Short strides lie within a point's record or row, so they go inside the points.
  const auto pace = [&](std::size_t i) {
    const Axis& axis = strand.nest.axes[i];
    return packing == Packing::source_order && axis.from != 0 ? magnitude(axis.from) : axis.to;
  };
  std::vector<std::size_t> order(strand.nest.axes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, pace);
  const auto outer = std::ranges::find_if(
      order, [&](std::size_t i) { return pace(i) >= kTuning.table_record_bytes; });
  std::int64_t stride = pack.nest.element;
  const auto lay_out = [&](std::size_t i) {
    pack.nest.axes[i].to = unpack.nest.axes[i].from = stride;
    stride *= strand.nest.axes[i].extent;
  };
  std::for_each(order.begin(), outer, lay_out);
  pack.nest.to_walk = unpack.nest.from_walk = {
      .per_point = strand.points.count > 1 ? stride : 0,
      .per_coordinate = std::vector<std::int64_t>(strand.points.order.size())};
  stride *= strand.points.count;
  std::for_each(outer, order.end(), lay_out);

  simplify(pack.nest, Element::grows);
  simplify(unpack.nest, unpack.element());
  packs.push_back(std::move(pack));
  unpacks.push_back(std::move(unpack));
  for (Strand* half : {&packs.back(), &unpacks.back()}) {
    // Only an indirect step walks over points without boxes; for the others they are an axis.
    if (half->indirect() || half->points.boxes) continue;
    Nest& nest = half->nest;
    nest.axes.push_back({half->points.count, nest.from_walk.per_point, nest.to_walk.per_point});
    nest.from_walk = nest.to_walk = {};
    half->points = {};
    simplify(nest, half->element());
  }
  bytes += size;
}

void split(std::span<const Strand> strands, std::int64_t limit, Favour favour,
           const std::function<void(const Strands&)>& take) {
  for (std::size_t first = 0, next = 0; first < strands.size(); first = next) {
    std::int64_t element = strands[first].source_element();
    for (++next; next < strands.size(); ++next) {
      const std::int64_t together = element + strands[next].source_element();
      if (!alike(strands[first], strands[next]) ||
          !same_extents(strands[first].nest, strands[next].nest) ||
          together > std::min(limit, kTuning.table_record_bytes)) {
        break;
      }
      element = together;
    }
    split_bundle(strands.subspan(first, next - first), element, limit, favour, take);
  }
}

}  // namespace ferry::runtime
