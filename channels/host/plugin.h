#pragma once

#include "ferry/channel/plugin.h"

namespace ferry::host {

/// Ordinary host memory, its NUMA nodes, and the channel that moves data with the CPU.
const PluginTable& plugin_table();

}  // namespace ferry::host
