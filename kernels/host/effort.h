#pragma once

#include <cstdint>
#include <span>

#include "ferry/channel/step_parts.h"

namespace ferry::host {

/// Whether the step's transfer is too large for the caches to hold.
bool is_past_caches(const Step& step);

/// Rough times for one core, in nanoseconds.
double effort(const Step& step);
/// Of one nest of a step, at all its points.
double effort(const Nest& nest, const Step& step);
/// Of reading through an indirect step's lists of ranges.
double range_effort(const Indirect& indirect);

}  // namespace ferry::host
