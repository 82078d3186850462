#pragma once

#include <memory>

#include "ferry/channel/channel.h"
#include "kernels/host/work.h"

namespace ferry::host {

/// For a built-in scatter-reduction of many points into a small, dense array: each lane reduces
/// into a copy of its own, with no atomics and no contention, and the copies are then folded into
/// the array. Null for any other task, or if there is no memory for the copies.
std::unique_ptr<Work> divide_as_histogram(Task& task, Resources& resources, std::int64_t threads);

}  // namespace ferry::host
