#include <algorithm>
#include <cstdlib>
#include <limits>

#include "kernels/hip/walk/route.h"
#include "kernels/hip/walk/tuning.h"

namespace ferry::hip::walk {
namespace {

bool is_narrow(std::int64_t number) { return std::abs(number) < kNarrowLimit; }

/// Whether the index type can express every coordinate of a dimension.
bool is_expressible(const Indices& indices, std::int64_t lo, std::int64_t extent) {
  if (lo < 0 && !indices.is_signed) return false;
  const std::int64_t limit = std::int64_t{1} << (indices.is_signed ? 31 : 32);
  return indices.wide || (lo >= -limit && lo + extent <= limit);
}

bool set_dimensions(List& list, const Finder<std::uint64_t>& finder) {
  if (finder.kind != Finding::one_patch) return false;
  if (finder.indices.rank < 1 || finder.indices.rank > List::kMostRank) return false;
  for (int d = 0; d < finder.indices.rank; ++d) {
    const std::int64_t lo = finder.dimensions[d].lo;
    const auto extent = static_cast<std::int64_t>(finder.dimensions[d].extent);
    const auto stride = static_cast<std::int64_t>(finder.dimensions[d].stride);
    if (!is_narrow(extent) || !is_narrow(stride) || !is_expressible(finder.indices, lo, extent)) {
      return false;
    }
    list.dimensions[d] = {lo, static_cast<std::uint32_t>(extent),
                          static_cast<std::int32_t>(stride)};
  }
  return true;
}

void set_parts(List& list, const Route& route) {
  list.part_low = route.parts.low + route.job->to.base;
  list.part_bytes = static_cast<std::uint32_t>(route.parts.bytes);
  // Rounding makes the last part reach a little past the target.
  if (route.prefetches)
    list.prefetched_bytes = list.part_bytes - std::min(list.part_bytes, list.passes);
  // Each coordinate has its own load, and would fetch the line again.
  list.streams_indices = list.indices.rank == 1;
  if (list.indices.rank == 1 && route.count > 4 * List::kSamples) {
    // Odd, to miss the seams between clusters of a round size.
    list.sample_spacing = static_cast<std::uint32_t>(route.count / (List::kSamples + 2)) | 1;
    list.near_step = static_cast<std::uint32_t>(kTuning.near_bytes /
                                                std::max(std::abs(list.dimensions[0].stride), 1));
  }
}

}  // namespace

std::optional<List> make_list(const Route& route) {
  constexpr std::int64_t kMostFields = 65535;  // A grid's depth.
  const Job& job = *route.job;
  const bool scatters = job.to.search.has_value();
  const End& indirect = scatters ? job.to : job.from;
  const End& direct = scatters ? job.from : job.to;
  if (!indirect.search || direct.search || job.points->boxes || indirect.walk->per_point != 0 ||
      route.inner.size() > 1 || route.outer.size() > 1 || route.slots || route.items) {
    return std::nullopt;
  }
  const Finder<std::uint64_t>& finder = indirect.search->finder;
  const std::int64_t index_stride = indirect.search->lookup->walk.per_point;
  const std::int64_t direct_stride = direct.walk->per_point;
  const Route::Leg words = route.inner.empty() ? Route::Leg{} : route.inner[0];
  const Route::Leg fields = route.outer.empty() ? Route::Leg{} : route.outer[0];
  const auto sizes = {index_stride, direct_stride, words.from, words.to,
                      route.count * words.extent};
  if (!std::all_of(sizes.begin(), sizes.end(), is_narrow) || fields.extent > kMostFields ||
      (finder.indices.ranges && (scatters || index_stride != 1)) ||
      (route.passes > 1 && !is_narrow(indirect.search->addresses.width()))) {
    return std::nullopt;
  }

  List list{
      .kind = scatters                ? ListKind::scatter
              : finder.indices.ranges ? ListKind::gather_ranges
                                      : ListKind::gather,
      .backwards = route.backwards,
      .reads_zeros = job.reads_zeros,
      .items = static_cast<std::uint32_t>(route.count * words.extent),
      .fields = static_cast<std::uint32_t>(fields.extent),
      .passes = static_cast<std::uint32_t>(route.passes),
      .target = finder.corner + indirect.base,
      .direct = direct.base + route.first * direct_stride,
      .index_stride = static_cast<std::int32_t>(index_stride),
      .direct_stride = static_cast<std::int32_t>(direct_stride),
      .words = device::Divider(static_cast<std::uint32_t>(words.extent)),
      .word_strides = {static_cast<std::int32_t>(scatters ? words.to : words.from),
                       static_cast<std::int32_t>(scatters ? words.from : words.to)},
      .field_strides = {scatters ? fields.to : fields.from, scatters ? fields.from : fields.to},
      .repeat = {route.repeat.extent, route.repeat.from, route.repeat.to},
      .first_point = static_cast<std::uint64_t>(route.first),
      .bad = route.counts_bad ? job.bad : nullptr,
      .dropped = route.dropped,
      .indices = finder.indices,
      .ranges = finder.ranges};
  if (finder.indices.ranges) {
    list.ranges.first_entry += route.first;
  } else {
    list.indices.base += route.first * index_stride;
  }
  if (!set_dimensions(list, finder)) return std::nullopt;
  if (route.passes > 1) set_parts(list, route);
  return list;
}

}  // namespace ferry::hip::walk
