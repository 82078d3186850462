#pragma once

#include <cstdint>

namespace ferry::host {

/// Bytes in a cache line, the unit of streaming stores and prefetches.
inline constexpr std::int64_t kLine = 64;

/// The thresholds of the host's kernels. Times are estimates for one core, in nanoseconds.
struct Tuning {
  // The cost model, which sizes shares and gives quotes.
  /// To read or write a byte: in the core's own caches, in the last cache, and past it.
  double near_byte_ns = 0.004;
  double cached_byte_ns = 0.008;
  double byte_ns = 0.02;
  /// Transfers that read and write no more than these are taken to be in those caches. Larger ones
  /// would evict their own destination, so they are written past the caches.
  std::int64_t near_bytes = 960 << 10;
  std::int64_t cached_bytes = 36 << 20;
  double reshaped_byte_ns = 0.008;  ///< More for each byte that goes through a transpose.
  double machine_byte_ns = 0.008;   ///< With all cores at work, when memory is the limit.
  double element_ns = 0.25;
  double far_element_ns = 2.5;  ///< For an element that shares no line with the one before.
  double atomic_ns = 5;
  double nest_ns = 40;
  double box_ns = 5;

  /// A shorter run has too few whole lines to be worth streaming.
  std::int64_t stream_run_bytes = 256;
  /// The same for tiles, if runs end within lines. At half of this, streaming halved the speed.
  std::int64_t least_streak_bytes = 1024;

  /// How far ahead to prefetch: along a run, among far-apart rows, listed strips and random
  /// addresses.
  std::int64_t bytes_ahead = 4096;
  std::int64_t rows_ahead = 24;
  std::int64_t strips_ahead = 32;
  std::int64_t points_ahead = 128;

  /// A smaller transfer is taken to be in the core's own caches, where prefetching only costs.
  std::int64_t prefetch_bytes = 512 << 10;
  /// Tiles touch whole lines, many at once, so they need no help while the last cache holds them
  /// all. This counts the lines of both sides.
  std::int64_t tile_prefetch_bytes = 28 << 20;

  /// Fewer elements would not repay the planning of tiles, or of cells.
  std::int64_t least_tiled_elements = 256;
  std::int64_t least_cell_elements = 768;
  /// From 16 to 64 KiB makes little difference. But two stages, and the source that passes between
  /// their turns, must fit in the first-level cache: twice this size streams a fifth slower.
  std::int64_t tile_bytes = 32 << 10;
  std::int64_t staged_tile_bytes = 8 << 10;
  /// Far data is read in bands of this many tiles. Without them, large transposes took up to 2.5
  /// times as long.
  std::int64_t band_tiles = 16;
  /// Shorter runs of values are transposed through a stage before they are reduced.
  std::int64_t least_unstaged_bytes = 64;
  std::int64_t record_batch_bytes = 16 << 10;
  /// For choosing among cells: a load and a store of an element, a shuffle, and a turn of the loop.
  double element_cycles = 1.4;
  double shuffle_cycles = 0.35;
  double cell_cycles = 1;
  /// To start a kernel's inner loop.
  double loop_cycles = 12;

  /// Where two cores meet in the destination, it costs as much as so many more runs in the source.
  double reads_per_meeting = 60;
  /// From this size, string instructions fill a fifth faster than vectors do.
  std::int64_t string_fill_bytes = 1 << 20;

  /// Enough for a few transfers that take turns, each with fields of a few sizes.
  std::int64_t plans_per_cpu = 8;

  /// A box of this size is worth planning by itself.
  std::int64_t large_box_bytes = 8 << 10;
};

inline constexpr Tuning kTuning;

}  // namespace ferry::host
