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
  std::int64_t least_settled_run = 33;
  std::int64_t least_skipped_gap = 32;
  /// A large fill writes the edges of runs this long first: 6096 bytes out of 6144 take 136 us, not
  /// 153, but 1000 out of 1024 would take 183, not 164. It must be at least two sectors.
  std::int64_t least_run_with_edges_first = 1800;

  /// Runs with gaps between them go by combs up to these lengths. A block must hold a whole run.
  std::int64_t longest_combed_run = 512;
  std::int64_t most_combed_granules = 128;
  /// Runs get a `Lookahead` up to this pitch and granule. It gains up to 20% with single bytes, and
  /// would lose as much with granules of 8.
  std::int64_t most_lookahead_pitch = 100;
  std::int64_t largest_lookahead_granule = 2;
  /// A comb with fewer teeth takes in another loop, to spread the cost of listing its steps.
  std::int64_t least_teeth = 16;
  /// A block's combs cover this much of the cache. With 16 KiB, lines leave it half written, which
  /// costs up to 40%.
  std::int64_t comb_bytes = 3 << 10;
  /// Each tooth writes this much even so, to repay finding it.
  std::int64_t least_tooth_bytes = 12;
  /// Small moves give each multiprocessor so many blocks instead.
  std::int64_t combs_per_multiprocessor = 6;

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
  /// Elements of a word or more are spliced if their granule is no larger than this.
  int largest_spliced_granule = 2;
  /// A halo is at most this part of a tile. Halos take odd extents of 4 bytes from 74% to 92%.
  std::int64_t steps_per_halo = 2;
  /// A halo of this length is mostly loaded in vain, and needs twice as many steps.
  std::int64_t wasteful_halo_bytes = 96;
  /// Bank conflicts of narrow granules that are not worth searching further to avoid.
  int good_turns = 2;
  /// The shortest stretch of a run that neighbouring threads write.
  std::int64_t least_stretch_words = 4;
  /// Shorter lines of records are unpacked by boxes. With 4 records that takes half as long.
  std::int64_t least_line_records = 16;
};

}  // namespace ferry::hip
