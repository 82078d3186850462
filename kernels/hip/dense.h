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

namespace ferry::hip {

/// The least that moves between device memory and its cache.
inline constexpr std::int64_t kSectorBytes = 32;

constexpr std::int64_t divide_up(std::int64_t value, std::int64_t unit) {
  return (value + unit - 1) / unit;
}

constexpr std::int64_t round_up(std::int64_t value, std::int64_t unit) {
  return divide_up(value, unit) * unit;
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

/// What the launch of one task needs.
struct DenseLaunch {
  Launcher& launcher;
  const Task& task;
  const DenseTuning& tuning;

  /// The grid for so many blocks' worth of work. Kernels loop over what it leaves.
  unsigned grid(std::int64_t blocks) const {
    return narrow(
        std::min(blocks, launcher.crosses_link() ? tuning.link_blocks : tuning.most_blocks));
  }

  /// The size of a tile, at most `most`, for a move of `bytes`.
  std::int64_t tile_bytes(std::int64_t bytes, std::int64_t most) const {
    const std::int64_t tiles = tuning.tiles_per_multiprocessor * launcher.limits().multiprocessors;
    return std::min(std::max(bytes / tiles, tuning.least_tile_bytes), most);
  }
};

/// Copies any nests, by whichever of the kernels below suits their shape.
void copy_nests(const DenseLaunch& launch, std::span<const Nest> nests);
void copy_transpose(const DenseLaunch& launch, const Transpose& transpose);
/// Copies any nests in the order of their destinations.
void copy_rows(const DenseLaunch& launch, std::span<const Nest> nests);
/// Copies a nest through shared memory. Returns false, having done nothing, if no tile fits.
bool copy_tiles(const DenseLaunch& launch, const Nest& nest);
/// Copies a table of fields. Returns false, having done nothing, if its records do not fit a tile.
bool copy_records(const DenseLaunch& launch, const Transpose& table);
void fill_rows(const DenseLaunch& launch, std::span<const Nest> nests);

}  // namespace ferry::hip
