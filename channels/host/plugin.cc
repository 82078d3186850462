#include "channels/host/plugin.h"

#include <hwloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>

#include "channels/host/channel.h"
#include "ferry/detail/arithmetic.h"
#include "ferry/limits.h"

namespace ferry::host {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20;
constexpr std::size_t kLeastAlignment = 256;

std::size_t rounded(std::size_t size, std::size_t unit) { return detail::round_up(size, unit); }

/// What `map_pages` maps for a size.
std::size_t mapped_size(std::size_t size) {
  return rounded(size, size >= kHugePage ? kHugePage : sysconf(_SC_PAGESIZE));
}

/// Fresh pages, huge ones if the size allows; or null.
void* map_pages(std::size_t size) {
  const std::size_t length = mapped_size(size);
  const std::size_t slack = size >= kHugePage ? kHugePage : 0;
  void* const mapped =
      mmap(nullptr, length + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  if (slack == 0) return mapped;

  const auto address = reinterpret_cast<std::uintptr_t>(mapped);
  const std::size_t head = rounded(address, kHugePage) - address;
  std::byte* const start = static_cast<std::byte*>(mapped) + head;
  if (head != 0) munmap(mapped, head);
  munmap(start + length, slack - head);
  madvise(start, length, MADV_HUGEPAGE);  // Only a hint: small pages serve too.
  return start;
}

class HostPlugin final : public Plugin {
 public:
  explicit HostPlugin(const PluginContext& context) : context_(context) {
    for (hwloc_obj_t node = nullptr;
         (node = hwloc_get_next_obj_by_type(context.topology, HWLOC_OBJ_NUMANODE, node));) {
      nodes_.push_back(node);
    }
  }

  std::vector<MemoryInfo> memories() const override {
    const Memory anywhere{context_.first_memory};
    std::vector<MemoryInfo> all{{.memory = anywhere,
                                 .name = "host",
                                 .description = "Ordinary memory, on any NUMA node",
                                 .staging = anywhere}};
    for (const hwloc_obj* node : nodes_) {
      const Memory memory{anywhere.id + static_cast<std::uint32_t>(all.size())};
      const std::string number = std::to_string(node->os_index);
      all.front().bytes += node->attr->numanode.local_memory;
      all.push_back({.memory = memory,
                     .name = "numa" + number,
                     .description = "Ordinary memory on NUMA node " + number,
                     .bytes = node->attr->numanode.local_memory,
                     .number = static_cast<int>(node->os_index),
                     .staging = memory});
    }
    return all;
  }

  std::vector<std::unique_ptr<Channel>> channels(std::span<const MemoryInfo> all) override {
    std::vector<std::unique_ptr<Channel>> made;
    made.push_back(make_channel(all, context_.host_workers));
    return made;
  }

  void* allocate(Memory memory, std::size_t size) override {
    void* address = nullptr;
    if (size <= static_cast<std::size_t>(kMaxBytes)) {
      address = is_mapped(memory, size)
                    ? map_pages(size)
                    : std::aligned_alloc(kLeastAlignment, rounded(size, kLeastAlignment));
    }
    if (address == nullptr) {
      throw Error(Code::out_of_memory,
                  "cannot allocate " + std::to_string(size) + " bytes of host memory");
    }
    if (const hwloc_obj* node = node_to_bind(memory)) bind(address, size, *node);
    return address;
  }

  void free(Memory memory, void* address, std::size_t size) noexcept override {
    if (is_mapped(memory, size)) {
      munmap(address, mapped_size(size));
    } else {
      std::free(address);
    }
  }

 private:
  /// Null if the pages may lie anywhere, or have only one place to lie.
  const hwloc_obj* node_to_bind(Memory memory) const {
    if (memory.id == context_.first_memory || nodes_.size() == 1) return nullptr;
    return nodes_[memory.id - context_.first_memory - 1];
  }

  bool is_mapped(Memory memory, std::size_t size) const {
    return size >= kHugePage || node_to_bind(memory) != nullptr;
  }

  /// Unmaps the pages and throws if the system refuses.
  void bind(void* address, std::size_t size, const hwloc_obj& node) const {
    if (hwloc_set_area_membind(context_.topology, address, mapped_size(size), node.nodeset,
                               HWLOC_MEMBIND_BIND,
                               HWLOC_MEMBIND_BYNODESET | HWLOC_MEMBIND_STRICT) == 0) {
      return;
    }
    const std::string reason = std::generic_category().message(errno);
    munmap(address, mapped_size(size));
    throw Error(Code::unsupported,
                "cannot bind memory to NUMA node " + std::to_string(node.os_index) + ": " + reason);
  }

  PluginContext context_;
  std::vector<const hwloc_obj*> nodes_;
};

std::unique_ptr<Plugin> create(const PluginContext& context) {
  return std::make_unique<HostPlugin>(context);
}

}  // namespace

const PluginTable& plugin_table() {
  static constexpr PluginTable kTable{.name = "host", .create = create};
  return kTable;
}

}  // namespace ferry::host
