#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "channels/hip/device.h"
#include "channels/hip/mappings.h"
#include "ferry/channel/channel.h"

namespace ferry::hip {

/// The channel of one device. `aliases` says whether any pinned memory has another address there.
std::unique_ptr<Channel> make_channel(std::string name, Device& device,
                                      const std::atomic<bool>& aliases, Mappings& mappings);

}  // namespace ferry::hip
