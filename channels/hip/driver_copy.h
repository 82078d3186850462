#pragma once

// The steps that go by the driver's own copies, which run on copy engines and leave the
// multiprocessors free.

#include "channels/hip/route.h"
#include "ferry/channel/channel.h"

namespace ferry::hip {

/// Whether a step is one contiguous or large pitched copy, into or out of the device.
bool suits_driver(const Device& device, const Step& step, const Route& route);
/// Enqueues such a step, unless its addresses are ones that some drivers copy row by row.
bool copy_by_driver(hipStream_t stream, const Task& task, const Route& route);

}  // namespace ferry::hip
