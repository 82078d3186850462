#pragma once

#include <cstddef>
#include <vector>

#include "ferry/driver.h"
#include "harness/workload/geometry.h"

namespace ferry::harness {

/// Whether the case is just one contiguous copy.
bool is_plain_copy(const Geometry& geometry);

/// The driver's 1-, 2- and 3-D copies that do a case, between the slots at these addresses. There
/// are none unless it is a copy that keeps the order of its dimensions, in a million calls or
/// fewer.
std::vector<Driver::Block> driver_calls(const Geometry& geometry, std::byte* from, std::byte* to);

}  // namespace ferry::harness
