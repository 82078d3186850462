#include "channels/hip/pinned.h"

#include <hwloc.h>
#include <unistd.h>

#include <algorithm>

namespace ferry::hip {

Memory PinnedMemories::nearest_to(const std::string& pci_address) {
  const hwloc_obj* node = nearest_node(topology_, pci_address);
  const auto index = static_cast<std::uint32_t>(std::ranges::find(nodes_, node) - nodes_.begin());
  if (index == nodes_.size()) nodes_.push_back(node);
  return {first_.id + index};
}

std::vector<MemoryInfo> PinnedMemories::list() const {
  std::vector<MemoryInfo> all;
  for (const hwloc_obj* node : nodes_) {
    const Memory memory{first_.id + static_cast<std::uint32_t>(all.size())};
    MemoryInfo info{.memory = memory,
                    .kind = MemoryKind::pinned,
                    .name = all.empty() ? "pinned" : "pinned" + std::to_string(all.size()),
                    .description = "Host memory that every device can reach",
                    .bytes = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * getpagesize(),
                    .staging = memory};
    if (node != nullptr) {
      info.number = static_cast<int>(node->os_index);
      info.description += ", on NUMA node " + std::to_string(node->os_index);
    }
    if (node_to_bind(memory) != nullptr) info.bytes = node->attr->numanode.local_memory;
    all.push_back(std::move(info));
  }
  return all;
}

const hwloc_obj* PinnedMemories::node_to_bind(Memory memory) const {
  const hwloc_obj* node = nodes_[memory.id - first_.id];
  return node != nullptr && hwloc_get_nbobjs_by_type(topology_, HWLOC_OBJ_NUMANODE) > 1 ? node
                                                                                        : nullptr;
}

void* PinnedMemories::allocate(Memory memory, std::size_t size) {
  const hwloc_obj* node = node_to_bind(memory);
  if (node == nullptr) return allocate_pinned(size);
  // The drivers' own allocators take no node, so these pages are placed first and then pinned.
  void* address = hwloc_alloc(topology_, size);
  if (address == nullptr) {
    throw Error(Code::out_of_memory,
                "cannot allocate " + std::to_string(size) + " bytes of pinned memory");
  }
  // If the system refuses, far staging is better than none.
  hwloc_set_area_membind(topology_, address, size, node->nodeset, HWLOC_MEMBIND_BIND,
                         HWLOC_MEMBIND_BYNODESET);
  try {
    pin(memory, address, size);
  } catch (...) {
    hwloc_free(topology_, address, size);
    throw;
  }
  return address;
}

void PinnedMemories::free(Memory memory, void* address, std::size_t size) noexcept {
  if (node_to_bind(memory) == nullptr) return Releaser<hipHostFree>()(address);
  unpin(address);
  hwloc_free(topology_, address, size);
}

Memory PinnedMemories::pin(Memory memory, void* address, std::size_t size) {
  check(hipHostRegister(address, size, hipHostRegisterPortable | hipHostRegisterMapped), "pin",
        size);
  try {
    const Whereabouts place = whereabouts(address);
    if (place.kind != Whereabouts::Kind::pinned || place.aliased) aliases_ = true;
    const std::lock_guard lock(mutex_);
    registered_[bits_of(address)] = {size, memory};
  } catch (...) {
    unpin(address);
    throw;
  }
  return memory;
}

std::size_t PinnedMemories::disown(const void* address) noexcept {
  const std::lock_guard lock(mutex_);
  const auto found = registered_.find(bits_of(address));
  if (found == registered_.end()) return 0;
  found->second.memory.reset();
  return found->second.size;
}

void PinnedMemories::unpin(void* address) noexcept {
  Releaser<hipHostUnregister>()(address);
  const std::lock_guard lock(mutex_);
  registered_.erase(bits_of(address));
}

std::optional<Memory> PinnedMemories::identify(const void* address,
                                               const Whereabouts& place) const {
  if (place.aliased) aliases_ = true;
  const std::lock_guard lock(mutex_);
  const auto next = registered_.upper_bound(bits_of(address));
  if (next == registered_.begin()) return first_;
  const auto& [start, registration] = *std::prev(next);
  return bits_of(address) - start < registration.size ? registration.memory : first_;
}

}  // namespace ferry::hip
