#pragma once

#include <cstdint>

namespace ferry::hip {

/// Threads in a block of any dense kernel. A multiple of every wave width.
inline constexpr int kDenseThreads = 256;

/// The thresholds of the dense kernels. Measurements are from an H100.
struct DenseTuning {
  /// The grid's bound. HIP wants fewer than 2^32 threads.
  std::int64_t most_blocks = std::int64_t{1} << 23;
  /// The bound when the link limits speed. It leaves the rest of the device to other work.
  std::int64_t link_blocks = 128;

  /// Copies whose sizes and addresses are all multiples of this go a granule a thread.
  int least_plain_granule = 8;
  /// Destination runs of this length are cut at 128-byte lines rather than at words.
  std::int64_t least_lined_run = 2048;

  /// Smaller moves skip the tiles, whose barriers cost more than scattered reads.
  std::int64_t least_tiled_bytes = 0;
  /// Larger elements are long enough runs on their own.
  std::int64_t largest_tiled_element = 511;
  /// A tile's payload at most. It shrinks, down to the least, to give each multiprocessor some.
  std::int64_t tile_bytes = 20 << 10;
  std::int64_t least_tile_bytes = 5 << 10;
  std::int64_t tiles_per_multiprocessor = 2;
  /// Tiles that a block takes in turn when it gathers single bytes, to pay for its tables.
  std::int64_t byte_tiles_per_block = 1;
  /// Shorter destination runs leave a tile by granules rather than by words.
  std::int64_t least_word_run = 32;
  /// Larger granules leave a tile one at a time, for an aligned and a misaligned destination.
  int largest_gathered_granule = 8;
  int largest_shifted_granule = 2;
  /// The run that neighbouring threads write when the destination is aligned.
  std::int64_t aligned_row_bytes = 128;

  /// The records in a tile at most, in bytes.
  std::int64_t record_tile_bytes = 20 << 10;
};

}  // namespace ferry::hip
