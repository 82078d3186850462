#pragma once

// A gate is a word of host memory that a stream waits on.

#include <cstdint>

#include "ferry/device/hip.h"

namespace ferry::hip {

inline constexpr std::uint64_t kGateClosed = 0;
/// The host opens a gate by storing this plus a code.
inline constexpr std::uint64_t kGateOpen = 1;
/// The stream has gone through, and will not look at the gate again.
inline constexpr std::uint64_t kGatePassed = 1 << 16;

/// Stores an open gate's code at `status`, unless that is null, and marks the gate as passed.
void launch_pass(hipStream_t stream, std::uint64_t* gate, std::uint32_t* status);

}  // namespace ferry::hip
