#include "kernels/host/patches.h"

#include <algorithm>

namespace ferry::host {
namespace {

bool holds(const std::int64_t* lo, const std::int64_t* extents, std::size_t rank,
           const Coordinates& index) {
  bool inside = true;
  for (std::size_t d = 0; d < rank; ++d) {
    inside &= static_cast<std::uint64_t>(index[d]) - lo[d] < static_cast<std::uint64_t>(extents[d]);
  }
  return inside;
}

std::int64_t jumps(const Blocking& blocking, std::int64_t along) {
  const std::int64_t position = blocking.phase + blocking.step * along;
  const std::int64_t block = position / blocking.length - (position % blocking.length < 0 ? 1 : 0);
  return block * blocking.jump;
}

}  // namespace

const Patch* PatchFinder::patch_of(const Coordinates& index) {
  if (target_.patches.empty()) return nullptr;
  const std::size_t rank = target_.rank;
  const Box& bounds = target_.patches[recent_].bounds;
  if (holds(bounds.lo.data(), bounds.extents.data(), rank, index)) return &target_.patches[recent_];

  const std::size_t node_words = target_.tree.node_words();
  for (std::size_t at = 0; at < target_.tree.words.size();) {
    const std::int64_t* const node = &target_.tree.words[at];
    if (!holds(node, node + rank, rank, index)) {
      at = node[2 * rank] * node_words;
    } else if (node[2 * rank + 1] == BoxTree::kInner) {
      at += node_words;
    } else {
      recent_ = node[2 * rank + 1];
      return &target_.patches[recent_];
    }
  }
  return nullptr;
}

Stretch PatchFinder::find(const Coordinates& index, std::int64_t most) {
  const Patch* const patch = patch_of(index);
  if (patch == nullptr) return {};
  const Point& lo = patch->bounds.lo;
  std::int64_t offset = 0;
  for (std::size_t d = 0; d < target_.rank; ++d) offset += (index[d] - lo[d]) * patch->strides[d];
  if (const auto& blocking = patch->blocking) {
    offset += jumps(*blocking, index[blocking->dimension] - lo[blocking->dimension]);
    if (blocking->dimension == 0) most = 1;
  }
  if (most == 1) return {displaced(corner(*patch), offset)};
  return {displaced(corner(*patch), offset),
          std::min(most, lo[0] + patch->bounds.extents[0] - index[0]), patch->strides[0]};
}

}  // namespace ferry::host
