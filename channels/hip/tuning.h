#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace ferry::hip {

/// The channel's thresholds and costs. Measurements are from an H100 on PCIe 5.
struct ChannelTuning {
  // Which tasks share a launch, by the granules in them. Past these, a kernel family's better
  // access pattern is worth a launch of its own.
  std::int64_t most_wide_granules = 1 << 19;  ///< Of 8 or 16 bytes, in the source's order.
  std::int64_t most_narrow_granules = 1 << 19;
  std::int64_t most_link_words = 1 << 16;  ///< Granules of 16 bytes that cross the link.
  std::int64_t most_link_granules = 1 << 13;
  std::size_t most_batched_nests = 16;
  std::int64_t most_batched_value_bytes = 128;
  std::int64_t most_batched_reduction_bytes = 1 << 20;
  std::size_t most_batched_reductions = 128;

  /// Fewer part-written sectors stay in the cache. With 370,000, `Move::lonely` saves 13 us of 37.
  std::int64_t least_lonely_granules = 1 << 17;

  std::uint32_t batch_slices = 8192;
  /// A task with no company goes to its kernel family past this: 10.6 us against 12.7 for 3 MiB.
  std::uint32_t most_lone_slices = 128;
  /// One block runs this many slices in turn in about the time that another launch would take.
  std::uint32_t link_of_chain_slices = 6;

  /// The driver takes a lone contiguous copy across the link at any size (4 KiB: 6.6 us against a
  /// kernel's 9.3), and a pitched one within these bounds. From host rows of 4 KiB, 32 KiB apart,
  /// it reached 71% of the link, and a kernel all of it.
  std::int64_t least_pitched_driver_bytes = 1 << 20;
  std::int64_t least_driver_row_bytes = 16384;
  std::int64_t most_driver_rows = 1 << 16;

  /// With this many small flights under way, waiting for more tasks beats launching.
  std::size_t small_flights = 2;
  std::size_t flights = 32;
  /// Waiting threads complete one batch while the next is launched. For a flood from 8 threads,
  /// 1,024 take 0.18 us each and 4,096 take 0.25.
  std::size_t tasks_wanted = 1024;
  std::size_t flights_per_call = 16;
  /// Tasks share a completion signal until their bytes take longer than its call does.
  double microseconds_per_signal = 2;
  /// How often to ask the driver about a stream that gives no sign of life.
  std::chrono::microseconds error_poll{200};

  std::size_t ring_bytes = 4 << 20;
  std::size_t most_ring_upload_bytes = 256 << 10;
  std::size_t resident_bytes = 512 << 20;
  std::size_t cached_entries = 256;
  std::uint64_t idle_pool_bytes = 1 << 30;
  std::size_t lock_words = 1 << 16;

  double latency_microseconds = 7;
  double device_bytes_per_microsecond = 2.8e6;  ///< Reads plus writes.
  double link_bytes_per_microsecond = 5e4;
  double peer_bytes_per_microsecond = 1e5;
  /// What each contiguous run costs beyond its bytes.
  double run_toll_bytes = 24;
  /// The same across a link, unless the run is whole cache lines: runs of 8 to 32 bytes take 2 ns.
  double ragged_link_run_toll_bytes = 96;
  double line_bytes = 64;
  /// A transpose in place across the link takes 1.1 to 5 times as long as a copy, by its shape. It
  /// is charged as runs of this length, which makes 3 times.
  double tile_row_bytes = 48;
};

inline constexpr ChannelTuning kChannelTuning{};

}  // namespace ferry::hip
