#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "ferry/channel/channel.h"
#include "kernels/host/shapes.h"

namespace ferry::host {

/// The coordinates of an index. Only as many as the target has dimensions are set.
using Coordinates = std::array<std::int64_t, kMaxAxes>;

/// Evenly spaced addresses in a target. With a null address, bad indices.
struct Stretch {
  std::byte* address = nullptr;
  std::int64_t count = 1;
  std::int64_t stride = 0;
};

/// Finds the addresses of indices in a target of any kind.
class PatchFinder {
 public:
  /// `offset` is added to every address.
  PatchFinder(const Target& target, const Task& task, std::int64_t offset)
      : target_(target), task_(task), offset_(offset) {}

  /// The one patch, if the target is a single affine box.
  const Patch* only_patch() const {
    const bool plain = target_.patches.size() == 1 && !target_.patches[0].blocking;
    return plain ? target_.patches.data() : nullptr;
  }
  std::byte* corner(const Patch& patch) const {
    return displaced(task_.address(patch.corner), offset_);
  }

  /// The index and as many as possible of the `most - 1` that follow it along dimension 0.
  Stretch find(const Coordinates& index, std::int64_t most = 1);

 private:
  const Patch* patch_of(const Coordinates& index);

  const Target& target_;
  const Task& task_;
  std::int64_t offset_;
  /// Indices tend to cluster, so the last patch found is tried first.
  std::size_t recent_ = 0;
};

}  // namespace ferry::host
