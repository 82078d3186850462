#pragma once

#include <optional>
#include <span>

#include "channels/file/open_file.h"
#include "ferry/channel/channel.h"

namespace ferry::file {

/// Nothing if the channel declines the step, which the planner then stages.
std::optional<Direction> direction_of(const Step& step, std::span<const MemoryInfo> memories);

Quote quote_step(const Step& step, Direction direction);

}  // namespace ferry::file
