#pragma once

#include <cstddef>
#include <functional>

#include "ferry/channel/channel.h"

namespace ferry::host::test {

/// Combines one source value into one destination value.
using Combine = std::function<void(std::byte* to, const std::byte* from)>;

/// Runs a task one element at a time, straight from the words of `step.h`. With no `combine` it
/// stores.
void run_reference(Task& task, const Combine& combine);

}  // namespace ferry::host::test
