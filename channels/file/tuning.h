#pragma once

#include <cstddef>
#include <cstdint>

namespace ferry::file {

/// The file channel's thresholds, and its costs for a file in the page cache.
struct FileTuning {
  /// Short runs pass through a window of the file about this long, which stays in a core's cache.
  std::int64_t window_bytes = std::int64_t{256} << 10;
  /// A window grows to this length to keep interleaved pieces together.
  std::int64_t longest_window_bytes = std::int64_t{2} << 20;
  /// A call costs as much as reading this many bytes, so shorter gaps are read along.
  std::int64_t call_bytes = 4096;
  /// This many runs, this close together, are written through a mapping. A run then takes 25 ns,
  /// not 600, but each page may take a fault as long as three calls.
  double least_mapped_runs = 32;
  double mapped_pitch = 2048;
  /// After a read that reached the disk, this many shares run one at a time. Several readers spoil
  /// the system's reading ahead, which took up to 2.5 times as long.
  int lone_shares = 16;
  /// Pieces that are sorted together.
  std::size_t most_pieces = std::size_t{1} << 16;

  double read_call_microseconds = 0.5;
  double write_call_microseconds = 1.5;
  double mapped_run_microseconds = 0.08;
  double bytes_per_microsecond = 5000;
  /// For the further copy of runs that go through a window.
  double window_bytes_per_microsecond = 5000;
  /// For an element that lies apart from the last in host memory.
  double stray_element_microseconds = 0.004;
  double sorted_point_microseconds = 0.03;
  double latency_microseconds = 30;
  /// A task is done in shares of about this length, so that an urgent one can overtake it.
  double share_microseconds = 1000;

  constexpr bool is_crowded(double runs, double span) const {
    return runs >= least_mapped_runs && span <= runs * mapped_pitch;
  }
};

inline constexpr FileTuning kFileTuning;

}  // namespace ferry::file
