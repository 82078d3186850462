#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "channels/hip/locality.h"
#include "channels/hip/vendor.h"
#include "ferry/memory.h"

namespace ferry::hip {

/// The pinned memories: one for each NUMA node that has a device near it. Every device reaches them
/// all. Calls that allocate, free, pin or unpin need some device to be current.
class PinnedMemories {
 public:
  PinnedMemories(hwloc_topology* topology, Memory first) : topology_(topology), first_(first) {}

  /// The memory nearest to a device, which is added if it is new. Only while the plugin starts.
  Memory nearest_to(const std::string& pci_address);
  std::vector<MemoryInfo> list() const;
  std::size_t size() const { return nodes_.size(); }
  bool has(Memory memory) const { return memory.id - first_.id < size(); }

  void* allocate(Memory memory, std::size_t size);
  void free(Memory memory, void* address, std::size_t size) noexcept;
  /// Makes the caller's bytes part of the first memory, wherever they lie.
  Memory pin(void* address, std::size_t size) { return pin(first_, address, size); }
  /// Stops treating pinned bytes as such, since their owner may map other pages there before they
  /// are unpinned. Gives their size.
  std::size_t disown(const void* address) noexcept;
  void unpin(void* address) noexcept;
  /// The memory of an address that the driver calls pinned.
  std::optional<Memory> identify(const void* address, const Whereabouts& place) const;

  /// Whether any pinned memory has another address on a device.
  const std::atomic<bool>& aliases() const { return aliases_; }

 private:
  struct Registration {
    std::size_t size = 0;
    std::optional<Memory> memory{};  ///< Nothing once it is disowned.
  };

  /// Null if the pages may lie anywhere, or have only one place to lie.
  const hwloc_obj* node_to_bind(Memory memory) const;
  Memory pin(Memory memory, void* address, std::size_t size);

  hwloc_topology* topology_;
  Memory first_;
  std::vector<const hwloc_obj*> nodes_;  ///< Null for the devices whose place is unknown.
  mutable std::mutex mutex_;
  std::map<std::uintptr_t, Registration> registered_;
  mutable std::atomic<bool> aliases_ = false;
};

}  // namespace ferry::hip
