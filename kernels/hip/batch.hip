#include <algorithm>

#include "kernels/hip/batch.h"
#include "kernels/hip/words.h"

namespace ferry::hip {
namespace {

constexpr std::uint32_t kThreads = 256;
constexpr std::uint32_t kPerThread = Move::kSlice / kThreads;
constexpr std::uint32_t kWordsPerMove = sizeof(Move) / sizeof(uint4);
/// A block fetches this many moves from pinned memory at a time, a word a thread.
constexpr std::uint32_t kFetchedMoves = kThreads / kWordsPerMove;
/// A launch takes longer the more parameters it has, so short lists get kernels of their own.
constexpr std::size_t kFewMoves = 2;
constexpr std::size_t kSomeMoves = 14;
constexpr std::size_t kManyMoves = 30;

template <std::size_t Capacity>
struct InlineMoves {
  Move moves[Capacity];
};

template <class Granule>
__device__ __forceinline__ Granule repeat(std::uint64_t pattern) {
  if constexpr (sizeof(Granule) > sizeof pattern) {
    return {pattern, pattern};
  } else {
    return static_cast<Granule>(pattern);
  }
}

template <class Granule>
struct Addresses {
  const Granule* from;
  Granule* to;
};

template <class Granule>
__device__ __forceinline__ Addresses<Granule> locate(const Move& move, std::uint32_t granule) {
  std::uint64_t from = move.from;
  std::uint64_t to = move.to;
  std::int64_t from_stride = move.granule_stride;
  std::int64_t to_stride = move.granule_stride;
#pragma unroll
  for (std::size_t loop = 0; loop < Move::kMaxLoops; ++loop) {
    if (loop >= move.loops) continue;
    const std::uint32_t inner = granule % move.inner_extents[loop];
    granule /= move.inner_extents[loop];
    from += inner * from_stride;
    to += inner * to_stride;
    from_stride = move.from_strides[loop];
    to_stride = move.to_strides[loop];
  }
  return {reinterpret_cast<const Granule*>(from + granule * from_stride),
          reinterpret_cast<Granule*>(to + granule * to_stride)};
}

template <class Granule>
__device__ __forceinline__ void move_granules(const Move& move, std::uint32_t slice) {
  const std::uint32_t first = slice * Move::kSlice + threadIdx.x;
  const std::uint32_t end = move.granules;
  Granule values[kPerThread] = {};
  Granule* targets[kPerThread] = {};
#pragma unroll
  for (std::uint32_t i = 0; i < kPerThread; ++i) {
    if (first + i * kThreads >= end) continue;
    const Addresses<Granule> at = locate<Granule>(move, first + i * kThreads);
    values[i] = move.constant ? repeat<Granule>(move.from)
                : move.lonely ? load_alone<Granule>(reinterpret_cast<const std::byte*>(at.from))
                              : *at.from;
    targets[i] = at.to;
  }
#pragma unroll
  for (std::uint32_t i = 0; i < kPerThread; ++i) {
    if (first + i * kThreads >= end) continue;
    *targets[i] = values[i];
    if (move.lonely) settle_line(reinterpret_cast<const std::byte*>(targets[i]));
  }
}

__device__ __forceinline__ void move_slice(const Move& move, std::uint32_t slice) {
  if (move.granule_bytes == 16) return move_granules<ulonglong2>(move, slice);
  if (move.granule_bytes == 8) return move_granules<std::uint64_t>(move, slice);
  if (move.granule_bytes == 4) return move_granules<std::uint32_t>(move, slice);
  if (move.granule_bytes == 2) return move_granules<std::uint16_t>(move, slice);
  move_granules<std::uint8_t>(move, slice);
}

/// Runs moves one after another if `chain`, and otherwise this block's slice of the first.
__device__ __forceinline__ void run(const Move* moves, std::uint32_t count, bool chain) {
  std::uint32_t slice = chain ? 0 : blockIdx.x - moves->first_slice;
  for (std::uint32_t i = 0; i < count;) {
    const Move& move = moves[i];
    if (chain && move.loops == 0 && !move.constant && move.granule_bytes == sizeof(uint4) &&
        move.granules <= kThreads) {
      // In a chain every instruction adds to the time, and this is the usual link.
      const auto* from = reinterpret_cast<const uint4*>(move.from);
      auto* to = reinterpret_cast<uint4*>(move.to);
      if (threadIdx.x < move.granules) to[threadIdx.x] = from[threadIdx.x];
    } else {
      move_slice(move, slice);
      if (!chain) return;
      if (++slice * Move::kSlice < move.granules) continue;
    }
    __syncthreads();
    slice = 0;
    ++i;
  }
}

template <std::size_t Capacity>
__global__ void __launch_bounds__(kThreads)
    run_inline(FERRY_GRID_CONSTANT(InlineMoves<Capacity>) list, const std::uint32_t count,
               const bool chain, const Signal signal) {
  std::uint32_t own = 0;
  for (std::uint32_t left = chain ? 1 : count; left > 1; left -= left / 2) {
    if (list.moves[own + left / 2].first_slice <= blockIdx.x) own += left / 2;
  }
  run(&list.moves[own], count, chain);
  raise(signal);
}

/// Each read of `table` crosses the link, so blocks do not search it: each has `count` moves there.
__global__ void __launch_bounds__(kThreads)
    run_table(const Move* table, const std::uint32_t count, const bool chain, const Signal signal) {
  __shared__ uint4 fetched[kThreads];
  const auto* words = reinterpret_cast<const uint4*>(table + blockIdx.x);
  uint4 next{};
  if (threadIdx.x < count * kWordsPerMove) next = words[threadIdx.x];
  for (std::uint32_t done = 0; done < count; done += kFetchedMoves) {
    fetched[threadIdx.x] = next;
    __syncthreads();
    const std::uint32_t ahead = (done + kFetchedMoves) * kWordsPerMove + threadIdx.x;
    if (ahead < count * kWordsPerMove) next = words[ahead];
    const std::uint32_t left = count - done;
    run(reinterpret_cast<const Move*>(fetched), left < kFetchedMoves ? left : kFetchedMoves, chain);
  }
  raise(signal);
}

template <std::size_t Capacity>
void launch_inline(hipStream_t stream, const MoveList& list, const Signal& signal) {
  InlineMoves<Capacity> copy{};
  std::copy(list.moves.begin(), list.moves.end(), copy.moves);
  hipLaunchKernelGGL(run_inline<Capacity>, list.blocks(), kThreads, 0, stream, copy,
                     static_cast<std::uint32_t>(list.moves.size()), list.chain, signal);
}

}  // namespace

void launch_moves(hipStream_t stream, const MoveList& list, Move* table, const Signal& signal) {
  const auto count = static_cast<std::uint32_t>(list.moves.size());
  if (count <= kFewMoves) return launch_inline<kFewMoves>(stream, list, signal);
  if (count <= kSomeMoves) return launch_inline<kSomeMoves>(stream, list, signal);
  if (count <= kManyMoves) return launch_inline<kManyMoves>(stream, list, signal);
  if (count <= kMaxInlineMoves) return launch_inline<kMaxInlineMoves>(stream, list, signal);
  Move* next = table;
  for (const Move& move : list.moves)
    next = std::fill_n(next, list.chain ? 1 : move.slices(), move);
  hipLaunchKernelGGL(run_table, list.blocks(), kThreads, 0, stream, table, list.chain ? count : 1,
                     list.chain, signal);
}

}  // namespace ferry::hip
