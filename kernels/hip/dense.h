#pragma once

// The kernels behind `launch_pairs`, `launch_fill` and `launch_transpose`. Each call is one launch.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "ferry/channel/channel.h"
#include "ferry/device/divider.h"
#include "kernels/hip/dense_tuning.h"
#include "kernels/hip/launcher.h"
#include "kernels/hip/words.h"

namespace ferry::hip {

/// The largest power of two, up to `most`, that divides every number that was OR-ed into `bits`.
constexpr std::int64_t alignment_of(std::int64_t bits, std::int64_t most) {
  return (bits | most) & -(bits | most);
}

/// For a count that is known to fit.
template <class Integer>
constexpr std::uint32_t narrow(Integer value) {
  return static_cast<std::uint32_t>(value);
}

constexpr device::Divider<std::uint32_t> divider(std::int64_t divisor) {
  return device::Divider<std::uint32_t>(narrow(divisor));
}

/// The bytes that one side of a nest spans, from `begin` up to `end`, counted from its operand.
struct Reach {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  std::int64_t size() const { return end - begin; }
};

inline Reach reach_of(const Nest& nest, std::int64_t Axis::*side) {
  Reach reach{0, nest.element};
  for (const Axis& axis : nest.axes) {
    (axis.*side < 0 ? reach.begin : reach.end) += (axis.extent - 1) * axis.*side;
  }
  return reach;
}

/// The contiguous destination bytes that an element and the first few axes make.
struct Run {
  std::int64_t bytes;
  std::size_t axes;
};

inline Run destination_run(std::int64_t element, std::span<const Axis> axes) {
  Run run{element, 0};
  while (run.axes < axes.size() && axes[run.axes].to == run.bytes) {
    run.bytes *= axes[run.axes++].extent;
  }
  return run;
}

/// What the launch of one task needs.
struct DenseLaunch {
  Launcher& launcher;
  const Task& task;
  const DenseTuning& tuning;

  /// Whether runs of this length, along the axes `between` them, call for `settle_edge`. It reads a
  /// whole line, which is a waste if much of that lies in a gap.
  bool settles(std::int64_t run_bytes, std::span<const Axis> between) const {
    return !between.empty() && !launcher.crosses_link() &&
           (run_bytes >= tuning.least_settled_run ||
            between[0].to - run_bytes < tuning.least_skipped_gap);
  }

  /// Whether runs of this length, along the axes `between` them, go by a comb; see `comb.h`.
  bool combs(std::int64_t run_bytes, int granule, std::span<const Axis> between) const {
    return !between.empty() && run_bytes <= tuning.longest_combed_run &&
           run_bytes <= tuning.most_combed_granules * granule &&
           (run_bytes < kWordBytes || !launcher.crosses_link());
  }

  bool combs(const Nest& nest) const {
    const Run run = destination_run(nest.element, nest.axes);
    return combs(run.bytes, common_granule(nest), std::span(nest.axes).subspan(run.axes));
  }

  /// The largest granule that divides a nest's element and all of its addresses.
  int common_granule(const Nest& nest) const {
    std::int64_t bits =
        address_bits(task.address(nest.from)) | address_bits(task.address(nest.to)) | nest.element;
    for (const Axis& axis : nest.axes) bits |= axis.from | axis.to;
    return granule_of(bits);
  }

  /// The size of a tile for a move of `bytes`.
  std::int64_t tile_bytes(std::int64_t bytes) const {
    const std::int64_t tiles = tuning.tiles_per_multiprocessor * launcher.limits().multiprocessors;
    return std::min(std::max(bytes / tiles, tuning.least_tile_bytes), tuning.tile_bytes);
  }
};

/// Copies any nests, by whichever of the kernels below suits their shape.
void copy_nests(const DenseLaunch& launch, std::span<const Nest> nests);
void copy_transpose(const DenseLaunch& launch, const Transpose& transpose);
/// Copies any nests in the order of their destinations.
void copy_rows(const DenseLaunch& launch, std::span<const Nest> nests);
/// Copies a nest through shared memory. Returns false, having done nothing, if no tile fits.
bool copy_tiles(const DenseLaunch& launch, const Nest& nest);
void fill_rows(const DenseLaunch& launch, std::span<const Nest> nests);

}  // namespace ferry::hip
