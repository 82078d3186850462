#pragma once

#include <memory>
#include <span>

#include "channels/file/open_file.h"
#include "ferry/channel/channel.h"

namespace ferry::file {

/// Writes take turns, as a file system would make them. Reads run on several threads.
std::unique_ptr<Channel> make_writer(std::span<const MemoryInfo> memories,
                                     const FarRegions<OpenFile>& files);
std::unique_ptr<Channel> make_reader(std::span<const MemoryInfo> memories,
                                     const FarRegions<OpenFile>& files);

}  // namespace ferry::file
