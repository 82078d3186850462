#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "ferry/channel/channel.h"
#include "ferry/memory.h"

namespace ferry::host {

/// The channel that moves data with the CPU, among the host and pinned ones of `memories`.
std::unique_ptr<Channel> make_channel(std::span<const MemoryInfo> memories, std::size_t workers);

}  // namespace ferry::host
