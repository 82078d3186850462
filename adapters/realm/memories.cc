#include "adapters/realm/memories.h"

#include <algorithm>

namespace ferry::realm {
namespace {

bool on_gpu(const Realm::MemoryImpl* memory) {
  return memory->lowlevel_kind == Realm::Memory::GPU_FB_MEM ||
         memory->lowlevel_kind == Realm::Memory::GPU_DYNAMIC_MEM;
}

/// The driver knows which GPU an address is on, and whether Realm has pinned it.
Memory place_of(Realm::MemoryImpl& memory, const Engine& engine) {
  return engine.locate(memory.get_direct_ptr(0, 0));
}

}  // namespace

bool uses_gpus(const Realm::Node& node) { return std::ranges::any_of(node.memories, on_gpu); }

std::optional<std::vector<int>> gpus_of(const Realm::Node& node, EngineOptions options) {
  // Realm's HIP module does not tell its numbers, but the driver knows them from the addresses.
  options.wake = [] {};
  const Engine engine(std::move(options));
  std::vector<int> numbers;
  for (Realm::MemoryImpl* memory : node.memories) {
    if (memory->lowlevel_kind != Realm::Memory::GPU_FB_MEM) continue;
    const MemoryInfo& info = engine.memories()[place_of(*memory, engine).id];
    if (info.kind != MemoryKind::device) return {};
    // `-ll:gpu_ids` may name a GPU twice.
    if (std::ranges::count(numbers, info.number) == 0) numbers.push_back(info.number.value_or(0));
  }
  if (numbers.empty()) return {};
  return numbers;
}

Memories::Memories(const Realm::Node& node, const Engine& engine) : engine_(engine) {
  for (Realm::MemoryImpl* memory : node.memories) {
    switch (memory->lowlevel_kind) {
      case Realm::Memory::SYSTEM_MEM:
      case Realm::Memory::REGDMA_MEM:
      case Realm::Memory::SOCKET_MEM:
      case Realm::Memory::Z_COPY_MEM: entries_.push_back({memory}); break;
      case Realm::Memory::GPU_FB_MEM:
        if (is_device(place_of(*memory, engine))) entries_.push_back({memory});
        break;
      case Realm::Memory::GPU_DYNAMIC_MEM:
        if (engine.device_count() != 0) entries_.push_back({memory});
        break;
      default: break;
    }
  }
}

bool Memories::has_on_host(Realm::Memory memory) const {
  const Entry* entry = find(memory);
  return entry != nullptr && !on_gpu(entry->realm);
}

Base Memories::base_of(const Realm::RegionInstanceImpl& instance) const {
  // Realm pins system memory as it makes its GPU channels, which in a static link is after this
  // one.
  std::call_once(placed_, [&] {
    for (const Entry& entry : entries_) {
      if (entry.realm->lowlevel_kind == Realm::Memory::GPU_DYNAMIC_MEM) continue;
      entry.ferry = place_of(*entry.realm, engine_);
    }
  });
  const auto [memory, place] = *find(instance.memory);
  const auto offset = static_cast<off_t>(instance.metadata.inst_offset);
  Base base{.address = static_cast<std::byte*>(memory->get_direct_ptr(offset, 0)), .memory = place};
  const bool set_aside = instance.metadata.ext_resource == nullptr &&
                         memory->lowlevel_kind != Realm::Memory::GPU_DYNAMIC_MEM;
  if (set_aside) return base;
  // A user's array in system memory may be pinned only in part, so it counts as pageable.
  const bool mapped = on_gpu(memory) || memory->lowlevel_kind == Realm::Memory::Z_COPY_MEM;
  base.memory = mapped ? engine_.locate(base.address) : Engine::host();
  if (on_gpu(memory) && !is_device(base.memory)) {
    throw Error(Code::unsupported, "an instance in GPU memory is on no GPU that Ferry knows");
  }
  return base;
}

const Memories::Entry* Memories::find(Realm::Memory memory) const {
  const auto found =
      std::ranges::find(entries_, memory, [](const Entry& entry) { return entry.realm->me; });
  return found != entries_.end() ? &*found : nullptr;
}

bool Memories::is_device(Memory memory) const {
  return engine_.memories()[memory.id].kind == MemoryKind::device;
}

}  // namespace ferry::realm
