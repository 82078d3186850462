#pragma once

// Addresses that are a multiple of 4 KiB apart compete for one set of the first-level cache.

#include <cstdint>
#include <span>

#include "ferry/channel/step.h"

namespace ferry::host {

/// Whether so many runs, written side by side from these offsets, are better made in a stage.
bool crowds_stores(std::span<const std::int64_t> offsets);

/// Whether the lines that a tile reads would leave the cache half used, if its runs were taken in
/// turns, a `piece` of each.
bool loses_lines(std::span<const Axis> tile, std::int64_t element, std::int64_t piece);

}  // namespace ferry::host
