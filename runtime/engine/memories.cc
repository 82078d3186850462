// The calls of the engine that are about memory.

#include <algorithm>

#include "ferry/engine.h"
#include "runtime/engine/core.h"
#include "runtime/model/refusal.h"

namespace ferry {

using namespace runtime;

Buffer Engine::allocate(Memory memory, Layout layout, Scalar scalar) {
  const Range span = layout.span();
  const std::int64_t before_base = std::max<std::int64_t>(-span.begin, 0);
  const auto size = static_cast<std::size_t>(before_base + std::max(span.end, layout.padded_size_));
  const std::size_t asked = std::max<std::size_t>(size, 1);
  Plugin& plugin = core_->machine()->owner(memory);
  std::shared_ptr<void> bytes(plugin.allocate(memory, asked),
                              [machine = core_->machine(), memory, asked](void* address) {
                                machine->owner(memory).free(memory, address, asked);
                              });
  return {std::move(bytes), size, memory, std::move(layout), before_base, scalar};
}

Buffer Engine::pin(void* address, std::size_t size) {
  if (address == nullptr || size == 0) refuse("cannot pin ", size, " bytes at ", address);
  for (const std::unique_ptr<Plugin>& plugin : core_->machine()->plugins()) {
    if (const std::optional<Memory> memory = plugin->pin(address, size)) {
      std::shared_ptr<void> bytes(address, [machine = core_->machine(), memory](void* pinned) {
        machine->owner(*memory).unpin(pinned);
      });
      return Buffer::adopt(std::move(bytes), size, *memory);
    }
  }
  // With no device, there is nothing to pin for.
  return Buffer::adopt({address, [](void*) {}}, size);
}

Memory Engine::locate(const void* address) const { return core_->machine()->locate(address); }

std::span<const MemoryInfo> Engine::memories() const { return core_->machine()->memories(); }

std::size_t Engine::device_count() const {
  return static_cast<std::size_t>(
      std::ranges::count(memories(), MemoryKind::device, &MemoryInfo::kind));
}

Memory Engine::numa_node(int number) const {
  for (const MemoryInfo& info : memories()) {
    if (info.kind == MemoryKind::host && info.number == number) return info.memory;
  }
  refuse<Code::unsupported>("this process can use no NUMA node ", number);
}

Memory Engine::pinned() const {
  const auto found = std::ranges::find(memories(), MemoryKind::pinned, &MemoryInfo::kind);
  if (found != memories().end()) return found->memory;
  refuse<Code::unsupported>(
      "there is no pinned memory without a GPU; Engine::notes says why "
      "none is in use");
}

Memory Engine::device(std::size_t index) const {
  std::size_t count = 0;
  for (const MemoryInfo& info : memories()) {
    if (info.kind == MemoryKind::device && count++ == index) return info.memory;
  }
  refuse<Code::unsupported>("there is no device ", index, ": the engine has ", count,
                            count == 0 ? "; Engine::notes says why" : "");
}

std::span<const std::string> Engine::notes() const { return core_->machine()->notes(); }

void* Engine::extension(Memory memory, std::string_view name) const {
  return core_->machine()->owner(memory).extension(memory, name);
}

void* Engine::extension(std::string_view name) const { return core_->extension(name); }

}  // namespace ferry
