#pragma once

#include <optional>

#include "channels/hip/device.h"
#include "ferry/channel/channel.h"

namespace ferry::hip {

/// What a step would cost on a device's channel, or nothing if the channel cannot run it.
std::optional<Quote> quote_step(const Device& device, const Step& step);

}  // namespace ferry::hip
