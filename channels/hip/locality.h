#pragma once

// Where on the machine the plugin's memory and threads belong.

#include <string>
#include <thread>

#include "ferry/channel/plugin.h"

struct hwloc_obj;

namespace ferry::hip {

/// The NUMA node nearest to a device, or null if that is unknown or closed to this process.
const hwloc_obj* nearest_node(hwloc_topology* topology, const std::string& pci_address);

/// A new thread inherits its maker's CPUs, which in a task runtime are often one busy core.
void bind_to_engine_cpus(const PluginContext& context, std::thread& thread);

}  // namespace ferry::hip
