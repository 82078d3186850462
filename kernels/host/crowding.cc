#include "kernels/host/crowding.h"

#include <algorithm>
#include <array>
#include <utility>

#include "kernels/host/block.h"
#include "kernels/host/lattice.h"

namespace ferry::host {
namespace {

constexpr std::uint64_t kSets = 64;
/// Sets have 8 or 12 ways. Up to twice the fewer, crowding costs little more than its cures.
constexpr std::int64_t kWays = 8;

/// The most of these offsets' lines that fall in one set.
std::int64_t crowding(std::span<const std::int64_t> offsets) {
  std::array<std::int64_t, kSets> lines{};
  std::uint64_t before = UINT64_MAX;
  for (const std::int64_t offset : offsets) {
    const std::uint64_t line = static_cast<std::uint64_t>(offset) / kLine;
    if (std::exchange(before, line) != line) ++lines[line % kSets];
  }
  return std::ranges::max(lines);
}

}  // namespace

bool crowds_stores(std::span<const std::int64_t> offsets) {
  // Stores that straddle lines take two sets each.
  const bool straddles =
      std::ranges::any_of(offsets, [](std::int64_t at) { return at % kLine != 0; });
  const std::int64_t most =
      straddles ? 3 * kWays / 2
                : std::clamp<std::int64_t>(std::ssize(offsets) / 2, kWays, 2 * kWays);
  return crowding(offsets) > most;
}

bool loses_lines(std::span<const Axis> tile, std::int64_t element, std::int64_t piece) {
  Lattice<std::int64_t, 2 * kSets> runs;
  for (const Axis& axis : footprint(tile, element).axes) runs.extend(axis.extent, axis.from);
  // The smaller the pieces, the more often a lost line is fetched again.
  return crowding(runs.points()) > (piece < kLine / 2 ? kWays : 2 * kWays);
}

}  // namespace ferry::host
