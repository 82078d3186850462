#pragma once

// The one kernel behind sparse, indirect and reducing steps. An operation says what happens at
// each item:
//
//     struct Op : Operation {
//       template <class Offset, int Batch>
//       __device__ void operator()(const Site<Offset> (&sites)[Batch]) const;
//     };

#include <algorithm>
#include <cstdint>
#include <variant>

#include "ferry/device/atomic.h"
#include "ferry/device/hip.h"
#include "kernels/hip/launcher.h"
#include "kernels/hip/walk/locate.h"
#include "kernels/hip/walk/route.h"
#include "kernels/hip/walk/walker.h"

namespace ferry::hip::walk {

inline constexpr unsigned kThreads = 256;

/// Takes `kThreads * Batch` items.
template <class Op, class Offset, int Batch, Reach Handles>
__device__ __forceinline__ void walk_tile(const Walker<Offset>& walker, const Op& op,
                                          Offset first) {
  Site<Offset> sites[Batch];
  Locator<Offset, Batch>(walker, first + threadIdx.x, kThreads, sites)
      .template locate<Handles, Op::kSlots>();
  if (walker.constant) each<Batch>([&](int k) { sites[k].from = 0; });
#pragma unroll 1
  for (Offset left = walker.repeat.extent.divisor();;) {
    op(sites);
    if (--left == 0) break;
    each<Batch>([&](int k) {
      if (sites[k].from != 0) sites[k].from = shifted(sites[k].from, walker.repeat.from);
      sites[k].to = shifted(sites[k].to, walker.repeat.to);
    });
  }
}

/// A block takes one tile if it can: a loop over tiles costs registers, and so loads in flight.
template <class Op, class Offset, int Batch, Reach Handles>
__global__ __launch_bounds__(kThreads) void walk_kernel(FERRY_GRID_CONSTANT(Walker<Offset>) walker,
                                                        const Op op, Offset first_tile) {
  constexpr Offset kTile = Offset{kThreads} * Batch;
  const Offset block = walker.backwards ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
  Offset first = walker.first_item + (first_tile + block) * kTile;
  if constexpr (Op::kHasPhases) {
    op.begin();
    for (; first < walker.end_item; first += gridDim.x * kTile) {
      walk_tile<Op, Offset, Batch, Handles>(walker, op, first);
    }
    op.end();
  } else {
    walk_tile<Op, Offset, Batch, Handles>(walker, op, first);
  }
}

/// The defaults of an operation.
struct Operation {
  static constexpr int kBatch = 4;       ///< Items that a thread has in flight.
  static constexpr bool kSlots = false;  ///< Whether items are slots, not words.
  /// Whether every thread calls `begin()` first and `end()` last, and takes many tiles between.
  static constexpr bool kHasPhases = false;
  /// Which reaches are worth a kernel of their own, beside the general one.
  static constexpr bool kFastAffine = false;
  static constexpr bool kFastOnePatch = false;
};

struct Grid {
  std::int64_t most_blocks = std::int64_t{1} << 23;  ///< HIP counts a grid's threads in 32 bits.
  std::size_t shared_bytes = 0;
};

template <int Batch, Reach Handles, class Offset, class Op>
void launch_walker(Launcher& launcher, const Walker<Offset>& walker, const Op& op, Grid grid) {
  const auto items = static_cast<std::int64_t>(walker.end_item - walker.first_item);
  const std::int64_t tiles = (items - 1) / (std::int64_t{kThreads} * Batch) + 1;
  for (std::int64_t first = 0; first < tiles; first += Op::kHasPhases ? tiles : grid.most_blocks) {
    hipLaunchKernelGGL((walk_kernel<Op, Offset, Batch, Handles>),
                       static_cast<unsigned>(std::min(tiles - first, grid.most_blocks)), kThreads,
                       grid.shared_bytes, launcher.stream(), walker, op,
                       static_cast<Offset>(first));
    launcher.launched();
  }
}

inline device::Locks locks_of(Launcher& launcher) {
  const std::span<unsigned> words = launcher.locks();
  return {words.data(), static_cast<std::uint32_t>(words.size())};
}

/// Applies an operation to every item of a route.
template <class Op>
void run(Launcher& launcher, const Route& route, const Op& op, Grid grid = {}) {
  const AnyWalker any = make_walker(launcher, route);
  if (const auto* wide = std::get_if<Walker<std::uint64_t>>(&any)) {
    return launch_walker<std::min(Op::kBatch, 2), Reach::all>(launcher, *wide, op, grid);
  }
  const auto& walker = std::get<Walker<std::uint32_t>>(any);
  const Reach reach = reach_of(*route.job);
  if constexpr (Op::kFastAffine) {
    if (reach == Reach::affine) {
      return launch_walker<Op::kBatch, Reach::affine>(launcher, walker, op, grid);
    }
  }
  if constexpr (Op::kFastOnePatch) {
    if (reach != Reach::all) {
      return launch_walker<Op::kBatch, Reach::one_patch>(launcher, walker, op, grid);
    }
  }
  launch_walker<std::min(Op::kBatch, 2), Reach::all>(launcher, walker, op, grid);
}

}  // namespace ferry::hip::walk
