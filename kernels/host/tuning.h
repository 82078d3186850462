#pragma once

#include <cstdint>

namespace ferry::host {

/// Bytes in a cache line, the unit of streaming stores and prefetches.
inline constexpr std::int64_t kLine = 64;

/// Every threshold of the host channel. Times are estimates for one core, in nanoseconds.
struct Tuning {
  // The cost model, which sizes shares and gives quotes.
  double byte_ns = 0.04;
  double machine_byte_ns = 0.008;  ///< With all cores at work, when memory is the limit.
  double element_ns = 0.3;
  double far_element_ns = 2.5;  ///< For an element that shares no line with the one before.
  double atomic_ns = 5;
  double nest_ns = 40;
  double box_ns = 5;

  /// A task runs on the submitter's thread if it is within both of these.
  std::int64_t at_once_bytes = 64 << 10;
  double at_once_ns = 4'000;
  double least_share_ns = 6'000;
  double most_share_ns = 100'000;
  /// Shares for each worker, where the limits above allow, so that a late worker still helps.
  std::int64_t shares_per_worker = 4;
  /// How long the next round of a lane waits for the thread whose caches hold its data.
  std::int64_t lane_hold_ns = 20'000;
  /// Every lane of an ordered scatter reads all the indices, so more lanes than this gain little.
  std::int64_t most_scatter_lanes = 16;
  /// A scatter of small points into a target of this size is quickest on one thread; with a promise
  /// of unique indices, into a quarter of it.
  std::int64_t serial_scatter_bytes = 8 << 20;
  /// The most that one task holds in lanes' private copies of a reduction's target.
  std::int64_t histogram_bytes = 32 << 20;

  /// A transfer of this size would evict its own destination, so it is written past the caches.
  std::int64_t stream_bytes = 12 << 20;
  /// A shorter run has too few whole lines to be worth streaming.
  std::int64_t stream_run_bytes = 256;

  /// How far ahead to prefetch: along a run, among far-apart rows, listed strips and random
  /// addresses.
  std::int64_t bytes_ahead = 4096;
  std::int64_t rows_ahead = 24;
  std::int64_t strips_ahead = 32;
  std::int64_t points_ahead = 128;

  /// A smaller transfer is taken to be in the core's own caches, where prefetching only costs.
  std::int64_t prefetch_bytes = 512 << 10;
  /// Tiles read whole lines, many at once, so they need no help while the last cache holds them.
  std::int64_t tile_prefetch_bytes = 6 << 20;

  /// Smaller blocks would not repay the planning of tiles, or of shuffles.
  std::int64_t least_tiled_bytes = 1024;
  std::int64_t least_shuffled_bytes = 4096;
  /// A transposed tile reads runs of `tile_source_bytes` and writes runs of `tile_run_bytes`. Tiles
  /// much larger than this spill from the caches before their prefetched lines are used.
  std::int64_t tile_source_bytes = 1024;
  std::int64_t tile_run_bytes = 256;
  std::int64_t cached_tile_run_bytes = 1024;
  std::int64_t shuffle_run_bytes = 2048;
  /// Narrow tiles grow to the first size, and none grows past the second.
  std::int64_t tile_bytes = 8 << 10;
  std::int64_t most_tile_bytes = 64 << 10;
  /// How much of a tile is staged at once, and how far ahead of it the prefetches run.
  std::int64_t strip_bytes = 4096;
  std::int64_t tile_lead_bytes = 8 << 10;
  std::int64_t record_batch_bytes = 18 << 10;

  /// A box of this size is worth planning by itself.
  std::int64_t large_box_bytes = 8 << 10;
};

inline constexpr Tuning kTuning;

}  // namespace ferry::host
