#pragma once

#include <cstddef>
#include <vector>

#include "channels/hip/device.h"
#include "channels/hip/mappings.h"
#include "ferry/channel/channel.h"

namespace ferry::hip {

/// Registered host memory may have another address on a device, and so may another process's
/// memory on a peer. This finds the ones that kernels must use.
class Aliases {
 public:
  /// The task as the current device sees it, which lasts until the next call.
  const Task& translate(const Device& device, Mappings& mappings, const Task& task);

 private:
  Task translated_;
  std::vector<std::byte*> bases_;
};

}  // namespace ferry::hip
