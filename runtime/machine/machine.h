#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ferry/channel/plugin.h"
#include "runtime/machine/topology.h"

namespace ferry::runtime {

/// The plugins and their memories. Buffers keep it alive, so they may outlive their engine.
class Machine {
 public:
  Machine(EngineOptions options, Services& services);

  const EngineOptions& options() const { return options_; }
  const Topology& topology() const { return topology_; }
  std::span<const Cpus> worker_places() const { return worker_places_; }
  std::span<const MemoryInfo> memories() const { return memories_; }
  std::span<const std::string> notes() const { return notes_; }
  std::span<const std::unique_ptr<Plugin>> plugins() const { return plugins_; }
  /// Refuses a memory that the machine lacks.
  Plugin& owner(Memory memory) const;
  /// See `Engine::locate`.
  Memory locate(const void* address) const;
  /// From `EngineOptions::scratch`, or else from the memory's plugin.
  void* allocate_scratch(Memory memory, std::size_t size) const;
  void free_scratch(Memory memory, void* address, std::size_t size) const;
  /// Called once.
  std::vector<std::unique_ptr<Channel>> make_channels();

 private:
  void start(const PluginTable& table, Services& services);
  void load(const std::string& name, Services& services);
  void load_optional(std::span<const std::string> names, Services& services);

  EngineOptions options_;
  Topology topology_;
  std::vector<Cpus> worker_places_;
  std::vector<MemoryInfo> memories_;
  std::vector<Plugin*> owners_;
  std::vector<std::string> notes_;
  std::vector<std::unique_ptr<Plugin>> plugins_;
};

}  // namespace ferry::runtime
