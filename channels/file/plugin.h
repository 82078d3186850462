#pragma once

#include "ferry/channel/plugin.h"

namespace ferry::file {

/// The memory that holds every open file, and the channel that reads and writes them.
const PluginTable& plugin_table();

}  // namespace ferry::file
