#pragma once

// Kernels that run many small moves in one launch. Describing a move costs the host a few stores.

#include <cstddef>
#include <cstdint>
#include <span>

#include "ferry/device/hip.h"
#include "kernels/hip/signal.h"

namespace ferry::hip {

/// Up to three loops around a run of granules: aligned accesses of 1, 2, 4, 8 or 16 bytes.
struct alignas(16) Move {
  static constexpr std::size_t kMaxLoops = 3;
  /// The granules that one block takes.
  static constexpr std::uint32_t kSlice = 1024;

  /// An address or, if `constant`, eight bytes that repeat.
  std::uint64_t from;
  std::uint64_t to;
  std::uint32_t granules;
  std::uint32_t first_slice;  ///< How many slices the earlier moves of its batch have.
  /// How many steps of the next inner level make one step of each loop.
  std::uint32_t inner_extents[kMaxLoops];
  std::int32_t from_strides[kMaxLoops];
  std::int32_t to_strides[kMaxLoops];
  std::int16_t granule_stride;  ///< Within a run, on both sides. Mostly it is `granule_bytes`.
  std::uint8_t granule_bytes;
  std::uint8_t loops : 2;
  bool constant : 1;
  /// Whether its elements lie too far apart for the cache, and so call for `load_alone` and
  /// `settle_line`.
  bool lonely : 1;

  std::uint32_t slices() const { return (granules + kSlice - 1) / kSlice; }
};

/// The most moves that travel in a kernel's parameters.
inline constexpr std::size_t kMaxInlineMoves = 62;

/// Moves that run side by side or, in a chain, each after the one before.
struct MoveList {
  std::span<const Move> moves{};
  std::uint32_t slices = 0;
  bool chain = false;

  std::uint32_t blocks() const { return chain ? 1 : slices; }
  /// The bytes of pinned memory that its launch needs.
  std::size_t table_bytes() const {
    return moves.size() <= kMaxInlineMoves ? 0 : (chain ? moves.size() : slices) * sizeof(Move);
  }
};

/// `table` has `list.table_bytes()` bytes, which the kernel reads as it runs. Only a list of one
/// block can raise a signal.
void launch_moves(hipStream_t stream, const MoveList& list, Move* table, const Signal& signal);

}  // namespace ferry::hip
