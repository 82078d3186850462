#pragma once

#include <cstdint>

namespace ferry::host {

/// Bytes in a cache line, the unit of streaming stores and prefetches.
inline constexpr std::int64_t kLine = 64;
/// Bytes in a vector's block, within which shuffles are cheapest, or are all that there is.
inline constexpr std::int64_t kBlock = 16;

/// The size and proportions of a tile.
struct TileForm {
  std::int64_t bytes;
  /// How long its runs in the destination are, for each byte of those in the source. Both grow to
  /// `least_run` first.
  double aspect = 0.5;
  std::int64_t least_run = 2 * kLine;
};

/// The thresholds of the host's kernels. Times are estimates for one core, in nanoseconds.
struct Tuning {
  // The cost model, which sizes shares and gives quotes.
  /// To read or write a byte: in the core's own caches, in the last cache, and past it.
  double near_byte_ns = 0.004;
  double cached_byte_ns = 0.008;
  double byte_ns = 0.02;
  /// Transfers that read and write no more than these are taken to be in those caches. Larger
  /// copies would evict their own destination, so they are written past the caches.
  std::int64_t near_bytes = 960 << 10;
  std::int64_t cached_bytes = 36 << 20;
  double reshaped_byte_ns = 0.008;  ///< More for each byte that goes through a transpose.
  double machine_byte_ns = 0.008;   ///< With all cores at work, when memory is the limit.
  double element_ns = 0.25;
  double far_element_ns = 2.5;  ///< For an element that shares no line with the one before.
  double atomic_ns = 5;
  double nest_ns = 40;
  double box_ns = 5;

  /// Runs are copied from their ends if the destination leads by less than this, within a page.
  std::int64_t aliased_bytes = 256;

  /// A shorter run has too few whole lines to be worth streaming.
  std::int64_t stream_run_bytes = 256;
  /// The same for tiles, if runs end within lines. At half of this, streaming halved the speed.
  std::int64_t least_streak_bytes = 1024;

  /// How far ahead to prefetch: along a run, among far-apart rows, listed strips and random
  /// addresses.
  std::int64_t bytes_ahead = 4096;
  std::int64_t rows_ahead = 24;
  std::int64_t light_rows_ahead = 64;
  std::int64_t strips_ahead = 32;
  std::int64_t points_ahead = 128;

  /// A smaller transfer is taken to be in the core's own caches, where prefetching only costs.
  std::int64_t prefetch_bytes = 512 << 10;
  /// Tiles are timed, a lap at a time, if a share has enough. They came from memory if each
  /// line that they touch takes this long, besides the work on it and its way out of a stage.
  std::int64_t lap_bytes = 64 << 10;
  std::int64_t least_timed_bytes = 512 << 10;
  double slow_line_ns = 1.25;
  double cycle_ns = 0.25;
  double exit_line_ns = 2;
  /// Those times hold for cores that copy a line in their own caches in this long. They are scaled
  /// for slower ones, up to a limit.
  double near_line_ns = 0.8;
  double most_slowness = 3;

  /// Fewer elements would not repay the planning of tiles, or of cells.
  std::int64_t least_tiled_elements = 256;
  std::int64_t least_cell_elements = 768;
  /// Along a loop of so many turns, elements that are further apart go quicker by themselves than
  /// by cells: in the caches, and past them.
  std::int64_t least_plain_turns = 7;
  std::int64_t most_cell_stride = 18;
  std::int64_t most_far_cell_stride = 4;
  /// Plain loops prefetch only within their inner two, so far data in smaller planes goes by tiles.
  std::int64_t least_far_plane_bytes = 16 << 10;
  /// Runs of this length that are copied in order are best left to the hardware's prefetching.
  std::int64_t self_fetching_bytes = 4096;
  /// Longer elements are runs enough by themselves.
  std::int64_t most_tiled_bytes = 1024;
  /// From 16 to 64 KiB makes little difference. In a core's own caches, long runs of stores keep
  /// the hardware's prefetches within them. Farther off, reads are waited for, so they get the long
  /// runs.
  TileForm near_tile{32 << 10, 2};
  TileForm far_tile{32 << 10};
  /// Two stages, and the source that passes between their turns, must fit in the first-level cache.
  TileForm streamed_tile{8 << 10};
  /// Half as much gains a tenth where records of a line or two meet long arrays.
  TileForm slender_tile{4 << 10};
  /// Where those would leave short rows with seams, this grows until it takes the rows whole.
  TileForm whole_rows_tile{10 << 10, 1024, kLine};
  /// A reduction waits for its destination too. With short runs there, every tile came back to
  /// where two cores meet, and took up to three times as long.
  TileForm reduced_tile{16 << 10, 8};
  /// Stores to runs that crowd a few sets of that cache take up to 8 times as long, unless the runs
  /// are long.
  TileForm crowded_tile{32 << 10, 4, kLine};
  /// Far data is prefetched this much of each run at a time, and this long before a panel is due.
  /// Without the lead, a panel's last rows came late, and cost a sixth of the speed.
  std::int64_t panel_run_bytes = 512;
  std::int64_t most_panel_bytes = 128 << 10;
  std::int64_t lead_bytes = 12 << 10;
  /// It is read in bands of this many tiles, since the hardware reads on past the end of each run.
  std::int64_t band_tiles = 64;
  /// Elements are listed one by one if their inner loop has fewer turns. Rows that are reduced go
  /// along their longest loop instead, if they have fewer than the second.
  std::int64_t least_inner_turns = 48;
  std::int64_t least_reduced_turns = 12;
  /// Shorter runs of values are transposed through a stage before they are reduced.
  std::int64_t least_unstaged_bytes = 64;
  std::int64_t record_batch_bytes = 16 << 10;
  /// For choosing among cells: a load and a store of an element, a shuffle, and a turn of the loop.
  double element_cycles = 1.4;
  double shuffle_cycles = 0.35;
  double cell_cycles = 1;

  /// Where two cores meet in the destination, it costs as much as so many more runs in the source.
  /// In a share too large for the core's own caches, each of those runs drags in its neighbours.
  double reads_per_meeting = 60;
  double far_reads_per_meeting = 4;
  std::int64_t far_share_bytes = 768 << 10;
  double meeting_ns = 30;
  /// From this size, string instructions fill a fifth faster than vectors do.
  std::int64_t string_fill_bytes = 1 << 20;

  /// Enough for a few transfers that take turns, each with fields of a few sizes.
  std::int64_t plans_per_cpu = 8;

  /// A box of this size is worth planning by itself.
  std::int64_t large_box_bytes = 8 << 10;
};

inline constexpr Tuning kTuning;

}  // namespace ferry::host
