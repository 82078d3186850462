#pragma once

#include <cstdint>

#include "ferry/device/hip.h"

namespace ferry::hip {

/// Stores `value` in a word of pinned memory once the stream's earlier work is done.
void launch_signal(hipStream_t stream, std::uint64_t* flag, std::uint64_t value);

}  // namespace ferry::hip
