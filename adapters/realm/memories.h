#pragma once

#include <realm/inst_impl.h>
#include <realm/mem_impl.h>
#include <realm/runtime_impl.h>

#include <mutex>
#include <optional>
#include <vector>

#include "ferry/engine.h"

namespace ferry::realm {

/// Whether Realm has memory on a GPU of this node.
bool uses_gpus(const Realm::Node& node);

/// The driver's numbers of the GPUs that hold Realm's frame buffers, as an engine with `options`
/// sees them. Nothing if that may leave out a GPU of Realm's.
std::optional<std::vector<int>> gpus_of(const Realm::Node& node, EngineOptions options);

/// The memories of this node that Ferry reaches, and its names for them. Realm's staging buffers
/// are not among them.
class Memories {
 public:
  Memories(const Realm::Node& node, const Engine& engine);

  bool has(Realm::Memory memory) const { return find(memory) != nullptr; }
  bool has_on_host(Realm::Memory memory) const;
  /// Of an instance in one of the memories. Throws `Error` if the engine does not reach its bytes.
  Base base_of(const Realm::RegionInstanceImpl& instance) const;

 private:
  struct Entry {
    Realm::MemoryImpl* realm;
    mutable Memory ferry{};  ///< Of the bytes that Realm set aside at its start.
  };

  const Entry* find(Realm::Memory memory) const;
  bool is_device(Memory memory) const;

  const Engine& engine_;
  std::vector<Entry> entries_;
  mutable std::once_flag placed_;
};

}  // namespace ferry::realm
