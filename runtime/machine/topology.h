#pragma once

#include <memory>
#include <span>
#include <string>
#include <thread>
#include <vector>

struct hwloc_topology;

namespace ferry::runtime {

/// CPUs, by the system's numbers.
using Cpus = std::vector<unsigned>;

/// The machine's cores, within those that the process may use.
class Topology {
 public:
  Topology();

  hwloc_topology* handle() const { return topology_.get(); }
  /// A place for each host worker: each CPU in `chosen` or, if there is none, each core.
  std::vector<Cpus> worker_places(std::span<const unsigned> chosen) const;
  /// The CPUs of `places` that are near a PCI device; all of them if none is.
  Cpus near(const std::string& pci_address, std::span<const Cpus> places) const;
  /// Where the system does not allow it, the thread just runs unbound.
  void bind(std::thread& thread, const Cpus& cpus) const;

 private:
  std::unique_ptr<hwloc_topology, void (*)(hwloc_topology*)> topology_;
  Cpus allowed_;
};

}  // namespace ferry::runtime
