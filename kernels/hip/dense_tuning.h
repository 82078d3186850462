#pragma once

#include <cstdint>

namespace ferry::hip {

/// Threads in a block of any dense kernel. A multiple of every wave width.
inline constexpr int kDenseThreads = 256;

/// The thresholds of the dense kernels. Percentages are of a plain copy's speed, on an H100.
struct DenseTuning {
  /// The bound on a dimension of the grid. HIP wants fewer than 2^32 threads along each.
  std::int64_t most_blocks = std::int64_t{1} << 23;
  /// The row kernels' grid when the link limits speed. Four times as many blocks gain nothing.
  std::int64_t link_blocks = 128;
  /// Past this the row kernels count in 64 bits. It leaves room for a grid to overshoot.
  std::int64_t most_32_bit_offset = (std::int64_t{1} << 32) - (1 << 24);

  /// Copies whose sizes and addresses are all multiples of this go a granule a thread. Granules of
  /// 4 bytes reach 90%, where shifted words reach 100%.
  int least_plain_granule = 8;
  /// Destination runs of this length are cut at 128-byte lines rather than at words.
  std::int64_t least_lined_run = 2048;
  /// Runs get `settle_edge` if they are this long, or if their gaps are shorter than the next. It
  /// takes 187 bytes out of 189 from 52% to 84%, but 24 out of 64 from 76% to 63%.
  std::int64_t least_settled_run = 96;
  std::int64_t least_skipped_gap = 16;

  /// Moves of fewer accesses skip the tiles, whose set-up costs a microsecond or two more.
  std::int64_t least_tiled_accesses = 512 << 10;
  /// A source that is read in runs of this length needs no tiles.
  std::int64_t long_run = 512;
  /// A tile's payload at most, so that powers of two get 16 KiB. Half as much takes bytes from 93%
  /// to 74%, and twice as much gains nothing.
  std::int64_t tile_bytes = 20 << 10;
  /// Tiles shrink, down to the least, to give each multiprocessor so many.
  std::int64_t least_tile_bytes = 5 << 10;
  std::int64_t tiles_per_multiprocessor = 2;
  /// Shorter destination runs leave a tile by granules. It must be at least a word.
  std::int64_t least_word_run = 16;
  /// Elements of a word or more are spliced if their granule is no larger than this.
  int largest_spliced_granule = 2;
  /// A halo is at most this part of a tile. Halos take odd extents of 4 bytes from 74% to 92%.
  std::int64_t steps_per_halo = 2;
  /// Bank conflicts of narrow granules that are not worth searching further to avoid.
  int good_turns = 2;
  /// The shortest stretch of a run that neighbouring threads write.
  std::int64_t least_stretch_words = 4;
};

}  // namespace ferry::hip
