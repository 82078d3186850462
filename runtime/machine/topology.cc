#include "runtime/machine/topology.h"

#include <hwloc.h>
#include <hwloc/linux.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <system_error>

#include "runtime/model/refusal.h"

namespace ferry::runtime {
namespace {

auto make_bitmap() {
  return std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)>(hwloc_bitmap_alloc(),
                                                                   hwloc_bitmap_free);
}

hwloc_topology* make_topology() {
  hwloc_topology* topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) throw std::bad_alloc();
  return topology;
}

}  // namespace

Topology::Topology() : topology_(make_topology(), hwloc_topology_destroy) {
  hwloc_topology_set_flags(handle(), HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
  if (hwloc_topology_load(handle()) != 0) {
    refuse<Code::unsupported>("hwloc cannot read the machine's topology: ",
                              std::system_category().message(errno));
  }
  // The whole process's CPUs, since runtimes often make their engine on a pinned thread.
  const auto allowed = make_bitmap();
  const hwloc_const_cpuset_t present = hwloc_topology_get_allowed_cpuset(handle());
  if (hwloc_get_cpubind(handle(), allowed.get(), HWLOC_CPUBIND_PROCESS) != 0) {
    hwloc_bitmap_fill(allowed.get());
  }
  hwloc_bitmap_and(allowed.get(), allowed.get(), present);
  for (int cpu = -1; (cpu = hwloc_bitmap_next(allowed.get(), cpu)) >= 0;) {
    allowed_.push_back(static_cast<unsigned>(cpu));
  }
}

std::vector<Cpus> Topology::worker_places(std::span<const unsigned> chosen) const {
  std::vector<Cpus> places;
  for (const unsigned cpu : chosen) {
    if (hwloc_bitmap_isset(hwloc_topology_get_allowed_cpuset(handle()), cpu) == 0) {
      refuse("`cores` names CPU ", cpu, ", which this process cannot use");
    }
    if (std::ranges::count(chosen, cpu) > 1) refuse("`cores` names CPU ", cpu, " twice");
    places.push_back({cpu});
  }
  if (!places.empty()) return places;
  std::map<hwloc_obj_t, std::size_t> place_of_core;
  for (const unsigned cpu : allowed_) {
    hwloc_obj_t unit = hwloc_get_pu_obj_by_os_index(handle(), cpu);
    hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(handle(), HWLOC_OBJ_CORE, unit);
    const auto [entry, added] = place_of_core.try_emplace(core ? core : unit, places.size());
    (added ? places.emplace_back() : places[entry->second]).push_back(cpu);
  }
  return places;
}

Cpus Topology::near(const std::string& pci_address, std::span<const Cpus> places) const {
  // Loading the I/O tree for this would take longer than all the rest of an engine's start.
  std::string path = "/sys/bus/pci/devices/" + pci_address + "/local_cpus";
  std::ranges::transform(path, path.begin(), [](unsigned char c) { return std::tolower(c); });
  const auto local = make_bitmap();
  hwloc_linux_read_path_as_cpumask(path.c_str(), local.get());
  Cpus all;
  Cpus nearby;
  for (const Cpus& place : places) {
    for (const unsigned cpu : place) {
      all.push_back(cpu);
      if (hwloc_bitmap_isset(local.get(), cpu) != 0) nearby.push_back(cpu);
    }
  }
  return nearby.empty() ? all : nearby;
}

void Topology::bind(std::thread& thread, const Cpus& cpus) const {
  const auto set = make_bitmap();
  for (const unsigned cpu : cpus) hwloc_bitmap_set(set.get(), cpu);
  hwloc_set_thread_cpubind(handle(), thread.native_handle(), set.get(), 0);
}

}  // namespace ferry::runtime
