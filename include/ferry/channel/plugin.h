#pragma once

// A plugin needs only these headers. It links against Ferry only if it uses events or buffers.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "ferry/channel/channel.h"
#include "ferry/memory.h"
#include "ferry/options.h"

struct hwloc_topology;

namespace ferry {

/// Changes whenever a type under `ferry/channel/` does. The engine refuses any other.
inline constexpr std::uint32_t kPluginVersion = 2;

class Services;

/// What a plugin is told when it starts. The options and the topology outlive it.
struct PluginContext {
  const EngineOptions* options = nullptr;
  hwloc_topology* topology = nullptr;
  std::size_t host_workers = 1;
  /// The id of the plugin's first memory; the others follow.
  std::uint32_t first_memory = 0;
  /// Usable from when the engine is constructed until `Plugin::stop` returns, and no longer.
  Services* services = nullptr;
};

/// Offers memories and channels. Every call is thread-safe, and throws `Error` on failure. A plugin
/// outlives its channels and its allocations.
class Plugin {
 public:
  virtual ~Plugin() = default;

  virtual std::vector<MemoryInfo> memories() const = 0;
  /// Called once, with the memories of all plugins, listed by id. They outlive the channels.
  virtual std::vector<std::unique_ptr<Channel>> channels(std::span<const MemoryInfo> all) = 0;

  /// `size` bytes, at least 1, aligned to at least 256.
  virtual void* allocate(Memory memory, std::size_t size) = 0;
  virtual void free(Memory memory, void* address, std::size_t size) noexcept = 0;
  /// Makes the caller's host bytes part of a pinned memory, if the plugin has one.
  virtual std::optional<Memory> pin(void* /*address*/, std::size_t /*size*/) { return {}; }
  virtual void unpin(void* /*address*/) noexcept {}
  /// Which of its memories `address` points into, if it can tell.
  virtual std::optional<Memory> identify(const void* /*address*/) const { return {}; }
  /// The object behind a named extension of one of its memories, such as `Driver`, or null.
  virtual void* extension(Memory /*memory*/, std::string_view /*name*/) { return nullptr; }

  /// Does a little of the plugin's own background work for `Engine::progress`, and says whether to
  /// call again. After false, the plugin calls `EngineOptions::wake` when there is more.
  virtual bool progress() { return false; }
  /// The engine's transfers have ended, and its channels are about to go. Allocations may remain.
  virtual void stop() noexcept {}
};

struct PluginTable {
  std::uint32_t version = kPluginVersion;
  const char* name = nullptr;
  /// Throws `Error` with the reason if the machine cannot use the plugin.
  std::unique_ptr<Plugin> (*create)(const PluginContext& context) = nullptr;
};

}  // namespace ferry

/// The one symbol that a loadable plugin exports.
extern "C" [[gnu::visibility("default")]] const ferry::PluginTable* ferry_plugin();
