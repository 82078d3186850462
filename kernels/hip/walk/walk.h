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
#include "kernels/hip/walk/list.h"
#include "kernels/hip/walk/locate.h"
#include "kernels/hip/walk/route.h"
#include "kernels/hip/walk/walker.h"

namespace ferry::hip::walk {

inline constexpr unsigned kThreads = 256;

/// The defaults of an operation.
struct Operation {
  static constexpr int kBatch = 4;       ///< Items that a thread has in flight.
  static constexpr bool kSlots = false;  ///< Whether items are slots, not words.
  /// Whether a block takes many tiles of items, not one.
  static constexpr bool kPersistent = false;
  /// Which shapes are worth a kernel of their own, beside the general one.
  static constexpr bool kFastAffine = false;
  static constexpr bool kFastGather = false;
  static constexpr bool kFastScatter = false;

  /// Every thread calls these first and last.
  __device__ void begin() const {}
  __device__ void end() const {}
};

template <class Op, class Offset, int Batch>
__device__ __forceinline__ void apply(const Op& op, const Axis& repeat,
                                      Site<Offset> (&sites)[Batch]) {
#pragma unroll 1
  for (auto left = static_cast<int>(repeat.extent);;) {
    op(sites);
    if (--left == 0) break;
    each<Batch>([&](int k) {
      sites[k].from += repeat.from;
      sites[k].to += repeat.to;
    });
  }
}

__device__ __forceinline__ unsigned block_number(bool backwards) {
  return backwards ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
}

/// A block takes one tile of `kThreads * Batch` items, unless the operation is persistent.
template <class Op, class Offset, int Batch, bool Indirect>
__global__ __launch_bounds__(kThreads) void walk_kernel(FERRY_GRID_CONSTANT(Walker<Offset>) walker,
                                                        const Op op, Offset first_tile) {
  constexpr Offset kTile = Offset{kThreads} * Batch;
  op.begin();
  Offset first = walker.first_item + (first_tile + block_number(walker.backwards)) * kTile;
  do {
    Site<Offset> sites[Batch];
    Locator<Offset, Batch>(walker, first + threadIdx.x, kThreads, sites)
        .template locate<Indirect, Op::kSlots>();
    apply(op, walker.repeat, sites);
    first += gridDim.x * kTile;
  } while (Op::kPersistent && first < walker.end_item);
  op.end();
}

template <class Op, ListKind Kind>
__global__ __launch_bounds__(kThreads) void list_kernel(FERRY_GRID_CONSTANT(List) list,
                                                        const Op op) {
  const bool in_parts = Kind == ListKind::scatter && list.passes > 1 &&
                        (list.sample_spacing == 0 || !is_clustered(list));
  if (!in_parts && blockIdx.y != 0) return;
  if (in_parts) prefetch_part(list, blockIdx.x * kThreads + threadIdx.x);
  op.begin();
  Site<std::uint32_t> sites[Op::kBatch];
  locate_in_list<Kind>(list, in_parts,
                       block_number(list.backwards) * kThreads * Op::kBatch + threadIdx.x, kThreads,
                       sites);
  apply(op, list.repeat, sites);
  op.end();
}

struct Grid {
  std::int64_t most_blocks = std::int64_t{1} << 23;  ///< HIP counts a grid's threads in 32 bits.
  std::size_t shared_bytes = 0;
};

template <int Batch, bool Indirect, class Offset, class Op>
void launch_walker(Launcher& launcher, const Walker<Offset>& walker, const Op& op, Grid grid) {
  const auto items = static_cast<std::int64_t>(walker.end_item - walker.first_item);
  const std::int64_t tiles = divide_up(items, std::int64_t{kThreads} * Batch);
  for (std::int64_t first = 0; first < tiles; first += Op::kPersistent ? tiles : grid.most_blocks) {
    hipLaunchKernelGGL((walk_kernel<Op, Offset, Batch, Indirect>),
                       static_cast<unsigned>(std::min(tiles - first, grid.most_blocks)), kThreads,
                       grid.shared_bytes, launcher.stream(), walker, op,
                       static_cast<Offset>(first));
    launcher.launched();
  }
}

/// Launches the list's kernel if it is of this kind and the operation has one.
template <ListKind Kind, class Op>
bool launch_list(Launcher& launcher, const List& list, const Op& op) {
  if constexpr (Kind == ListKind::scatter ? Op::kFastScatter : Op::kFastGather) {
    if (list.kind == Kind) {
      const dim3 blocks((list.items - 1) / (kThreads * Op::kBatch) + 1, list.passes, list.fields);
      hipLaunchKernelGGL((list_kernel<Op, Kind>), blocks, kThreads, 0, launcher.stream(), list, op);
      launcher.launched();
      return true;
    }
  }
  return false;
}

inline device::Locks locks_of(Launcher& launcher) {
  const std::span<unsigned> words = launcher.locks();
  return {words.data(), static_cast<std::uint32_t>(words.size())};
}

/// Applies an operation to every item of a route.
template <class Op>
void run(Launcher& launcher, const Route& route, const Op& op, Grid grid = {}) {
  const std::optional<List> list = make_list(route);
  if (list && (launch_list<ListKind::gather>(launcher, *list, op) ||
               launch_list<ListKind::gather_ranges>(launcher, *list, op) ||
               launch_list<ListKind::scatter>(launcher, *list, op))) {
    return;
  }
  // The general kernel has too much state for a full batch.
  constexpr int kGeneralBatch = 2;
  const AnyWalker any = make_walker(launcher, route);
  const auto* const narrow = std::get_if<Walker<std::uint32_t>>(&any);
  if (narrow == nullptr) {
    return launch_walker<kGeneralBatch, true>(launcher, std::get<Walker<std::uint64_t>>(any), op,
                                              grid);
  }
  if constexpr (Op::kFastAffine) {
    if (!route.job->is_indirect())
      return launch_walker<Op::kBatch, false>(launcher, *narrow, op, grid);
  }
  launch_walker<kGeneralBatch, true>(launcher, *narrow, op, grid);
}

}  // namespace ferry::hip::walk
