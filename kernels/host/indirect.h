#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "ferry/channel/channel.h"
#include "kernels/host/block.h"
#include "kernels/host/mover.h"

namespace ferry::host {

/// What one share of an indirect step covers.
struct IndirectShare {
  Portion portion{};
  /// It moves only the points whose destinations fall to this lane. Equal ones fall to the same.
  std::int64_t lane = 0;
  std::int64_t lanes = 1;
  /// For sides with ranges; see `RangeDirectory`.
  std::span<const std::int64_t> gather_directory{};
  std::span<const std::int64_t> scatter_directory{};
};

/// The loops over all that a scatter may write, if its target is one affine box.
std::optional<Axes> target_loops(const Indirect& step);

/// Moves a share's points in order. Over all shares, each bad point is returned once.
BadPoints move_indirect(const Indirect& step, const Task& task, const IndirectShare& share,
                        Mover& mover);

}  // namespace ferry::host
