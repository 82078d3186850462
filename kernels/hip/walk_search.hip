#include <algorithm>
#include <cstdlib>
#include <span>

#include "kernels/hip/walk/job.h"

namespace ferry::hip::walk {
namespace {

Indices indices_of(const Task& task, const Lookup& lookup) {
  const std::byte* const base = task.address(lookup.index);
  std::int64_t bits = address_bits(base);
  if (lookup.ranges) {
    bits |= lookup.ranges->stride;
  } else {
    bits |= lookup.walk.per_point;
    for (const std::int64_t stride : lookup.walk.per_coordinate) bits |= stride;
  }
  return {.base = reinterpret_cast<Address>(base),
          .rank = static_cast<int>(lookup.target->rank),
          .wide = size_of(lookup.scalar) == 8,
          .is_signed = lookup.scalar == Scalar::int32 || lookup.scalar == Scalar::int64,
          .aligned = bits % size_of(lookup.scalar) == 0,
          .ranges = lookup.ranges.has_value(),
          .range_stride = lookup.ranges ? lookup.ranges->stride : 0};
}

/// Bounds the offsets of a patch's points from its corner.
Span span_of(const Patch& patch) {
  Span span;
  for (std::size_t d = 0; d < patch.bounds.rank(); ++d) {
    span.sweep(patch.strides[d], patch.bounds.extents[d]);
  }
  if (const auto& blocking = patch.blocking) {
    const std::int64_t travel = blocking->step * (patch.bounds.extents[blocking->dimension] - 1);
    span.sweep(travel < 0 ? -blocking->jump : blocking->jump,
               std::abs(travel) / blocking->length + 2);
  }
  return span;
}

/// Adds a patch to what is known of a search's addresses.
void survey(Search& search, const Patch& patch, std::int64_t corner, bool is_first) {
  const Span span = span_of(patch);
  const Span addresses{corner + span.low, corner + span.high};
  if (is_first) search.addresses = addresses;
  search.spread |=
      (addresses.low - search.addresses.low) | (patch.blocking ? patch.blocking->jump : 0);
  search.addresses = {std::min(search.addresses.low, addresses.low),
                      std::max(search.addresses.high, addresses.high)};
  for (std::size_t d = 0; d < patch.bounds.rank(); ++d) {
    const std::int64_t stride = std::abs(patch.strides[d]);
    if (patch.bounds.extents[d] < 2 || stride == 0) continue;
    search.spread |= stride;
    if (search.pitch == 0 || stride < search.pitch) search.pitch = stride;
  }
}

/// The tree's words, and then each patch's shape.
std::vector<std::byte> encode(const Target& target) {
  std::vector<std::int64_t> words = target.tree.words;
  for (const Patch& patch : target.patches) {
    const Blocking blocking = patch.blocking.value_or(Blocking{.dimension = kMaxRank});
    words.insert(words.end(), {static_cast<std::int64_t>(blocking.dimension), blocking.length,
                               blocking.jump, blocking.phase, blocking.step});
    words.insert(words.end(), patch.strides.begin(), patch.strides.end());
  }
  const auto bytes = std::as_bytes(std::span(words));
  return {bytes.begin(), bytes.end()};
}

PatchTable upload_patches(Launcher& launcher, const std::shared_ptr<const Target>& target,
                          const std::vector<Address>& corners) {
  if (corners.empty()) return {};
  const auto* words = static_cast<const std::int64_t*>(
      launcher.resident(target, 0, [&] { return encode(*target); }));
  return {.tree = words,
          .nodes = static_cast<std::int64_t>(target->tree.size()),
          .shapes = words + target->tree.words.size(),
          .corners = corners.size() == 1 ? nullptr
                                         : static_cast<const Address*>(
                                               launcher.upload(std::as_bytes(std::span(corners))))};
}

}  // namespace

Search prepare_search(Launcher& launcher, const Task& task, const Lookup& lookup,
                      const Points& points) {
  const std::vector<Patch>& patches = lookup.target->patches;
  Search search{.lookup = &lookup};
  Finder<std::uint64_t>& finder = search.finder;
  const Indices& indices = finder.indices = indices_of(task, lookup);
  if (lookup.ranges) {
    finder.ranges = scan_ranges(launcher, indices, *lookup.ranges, span_of(lookup.walk, points));
  }

  // A step that only checks its indices may have no address for its target, and 0 means a bad one.
  constexpr Address kNowhere = Address{1} << 61;
  const bool moves = std::get<Indirect>(task.step->shape).nest.element != 0;
  std::vector<Address> corners;
  corners.reserve(patches.size());
  for (const Patch& patch : patches) {
    finder.corner = moves ? reinterpret_cast<Address>(task.address(patch.corner)) : kNowhere;
    survey(search, patch, static_cast<std::int64_t>(finder.corner), corners.empty());
    corners.push_back(finder.corner);
  }

  if (patches.size() != 1 || patches[0].blocking || !indices.aligned ||
      (indices.ranges && indices.rank != 1)) {
    finder.kind = Finding::tree;
    finder.patches = upload_patches(launcher, lookup.target, corners);
    return search;
  }
  finder.kind = Finding::one_patch;
  search.narrow = search.addresses.width() < kNarrowLimit;
  const Patch& patch = patches[0];
  for (int d = 0; d < indices.rank; ++d) {
    finder.dimensions[d] = {patch.bounds.lo[d], static_cast<std::uint64_t>(patch.bounds.extents[d]),
                            static_cast<std::uint64_t>(patch.strides[d])};
    search.narrow &= patch.bounds.extents[d] < kNarrowLimit;
  }
  return search;
}

}  // namespace ferry::hip::walk
