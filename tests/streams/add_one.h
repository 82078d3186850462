#pragma once

#include <cstdint>

#include "ferry/device/hip.h"

namespace ferry::test {

/// Launches a caller's kernel, which does nothing if `status` points to a failure. It has a file to
/// itself because Debian's hipcc crashes on GoogleTest's headers.
void launch_add_one(hipStream_t stream, int count, const int* from, int* to,
                    const std::uint32_t* status);

}  // namespace ferry::test
