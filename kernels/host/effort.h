#pragma once

#include <cstdint>
#include <span>

#include "ferry/channel/step.h"

namespace ferry::host {

/// Rough times for one core, in nanoseconds.
double effort(const Step& step);
/// Of one nest of a step, at all its points.
double effort(const Nest& nest, const Step& step);
/// Of reading through an indirect step's lists of ranges.
double range_effort(const Indirect& indirect);

/// The nests of a step of any shape.
std::span<const Nest> nests_of(const Step& step);
/// Null for a transpose.
const Points* points_of(const Step& step);

}  // namespace ferry::host
