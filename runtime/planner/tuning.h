#pragma once

#include <cstddef>
#include <cstdint>

namespace ferry::runtime {

/// The planner's thresholds.
struct PlannerTuning {
  /// Up to this many boxes, each becomes a nest of its own, and so gets the dense kernels.
  std::size_t few_boxes = 32;
  /// So does any box of this many bytes, whose launch then costs little beside its data.
  std::int64_t large_box_bytes = std::int64_t{2} << 20;
  /// Runs of this many bytes use whole cache lines, so tiles gain nothing.
  std::int64_t whole_lines_bytes = 256;
  /// The largest table of unlike fields, and its largest record.
  std::int64_t table_fields = 256;
  std::int64_t table_record_bytes = 4096;

  /// Up to this size a direct route is taken without comparing others.
  std::int64_t always_direct_bytes = std::int64_t{64} << 10;
  /// A staged transfer goes in about this many chunks, within these sizes.
  std::int64_t chunks = 8;
  std::int64_t smallest_chunk_bytes = std::int64_t{512} << 10;
  std::int64_t largest_chunk_bytes = std::int64_t{4} << 20;
  /// A chunk's runs in a file or a remote region are about this much longer than its other side's.
  double far_run_ratio = 256;
  /// What it costs to pass a chunk from one hop to the next.
  double handoff_microseconds = 5;
  /// The share of its time that a stage is charged although a slower one hides it: it still takes
  /// cores and memory bandwidth from the application.
  double hidden_stage_charge = 0.25;
  /// The host relieves a device of work only if that would pay with cores this much slower than
  /// quoted. Packing rows of 24 bytes takes a Xeon's core 2.9 times its quote.
  double slow_host_margin = 2.5;
  /// Routes are compared on this many strands.
  std::size_t sampled_strands = 64;
};

inline constexpr PlannerTuning kTuning;

}  // namespace ferry::runtime
