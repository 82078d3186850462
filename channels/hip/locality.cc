#include "channels/hip/locality.h"

#include <hwloc.h>

#include <cstdlib>
#include <fstream>
#include <memory>

namespace ferry::hip {

const hwloc_obj* nearest_node(hwloc_topology* topology, const std::string& pci_address) {
  if (topology == nullptr) return nullptr;
  if (hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_NUMANODE) == 1) {
    return hwloc_get_obj_by_type(topology, HWLOC_OBJ_NUMANODE, 0);
  }
  // Loading hwloc's I/O tree for this would take longer than all the rest of an engine's start. So
  // this reads the file that hwloc would, under the same root.
  const char* root = std::getenv("HWLOC_FSROOT");
  std::ifstream file(std::string(root != nullptr ? root : "") + "/sys/bus/pci/devices/" +
                     pci_address + "/numa_node");
  int number = -1;
  if (!(file >> number) || number < 0) return nullptr;
  return hwloc_get_numanode_obj_by_os_index(topology, static_cast<unsigned>(number));
}

void bind_to_engine_cpus(const PluginContext& context, std::thread& thread) {
  const std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)> cpus(hwloc_bitmap_alloc(),
                                                                           hwloc_bitmap_free);
  if (context.topology == nullptr || !cpus) return;
  for (const unsigned cpu : context.options->cores) hwloc_bitmap_set(cpus.get(), cpu);
  if (context.options->cores.empty() &&
      hwloc_get_cpubind(context.topology, cpus.get(), HWLOC_CPUBIND_PROCESS) != 0) {
    return;
  }
  hwloc_set_thread_cpubind(context.topology, thread.native_handle(), cpus.get(), 0);
}

}  // namespace ferry::hip
