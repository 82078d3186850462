#pragma once

#include <memory>
#include <span>

#include "channels/file/open_file.h"
#include "ferry/channel/channel.h"

namespace ferry::file {

/// The channel between host memory and `files`. Both arguments outlive it.
std::unique_ptr<Channel> make_channel(std::span<const MemoryInfo> memories,
                                      const FarRegions<OpenFile>& files);

}  // namespace ferry::file
