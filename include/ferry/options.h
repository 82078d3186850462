#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ferry/memory.h"
#include "ferry/status.h"

namespace ferry {

/// Where staging and snapshots come from. Both calls must be thread-safe, and not call the engine.
struct ScratchAllocator {
  /// `size` bytes in that memory, aligned to 256. It fails by throwing, or by giving null.
  std::function<void*(const MemoryInfo& memory, std::size_t size)> allocate{};
  std::function<void(const MemoryInfo& memory, void* address, std::size_t size)> free{};
};

/// How an engine reaches others; see `ferry/network.h`.
struct NetworkOptions {
  /// The libfabric provider: "tcp", "shm", "verbs", "efa" or "cxi", say.
  std::string provider{};
  /// Where to listen: an interface, a card or an address of this machine. Only "shm" needs none.
  std::string interface {};
  /// A peer that owes an answer and is silent for this long counts as dead.
  std::chrono::milliseconds deadline{10'000};
  /// The most memory that it lends to peers for packed data: at least 2.5 MiB.
  std::size_t message_bytes = std::size_t{64} << 20;
  /// The libfabric to load, by name or by path.
  std::string library = "libfabric.so.1";
};

/// For `Engine`. Every member has a default; see docs/embedding.md.
struct EngineOptions {
  /// The CPUs that host workers run on, one each, by the system's numbers. By default, one worker
  /// on every core that the process may use.
  std::vector<unsigned> cores{};
  /// The GPUs to use, by the driver's numbers. By default all; an empty list means none.
  std::optional<std::vector<int>> devices{};
  /// Whether one GPU may reach another's memory directly. If not, data goes through the host.
  bool peer_access = true;
  /// Shared objects to load as plugins, in place of the ones installed beside the library. A name
  /// with no slash is looked for there.
  std::optional<std::vector<std::string>> plugins{};
  /// If set, the engine listens for other engines. Otherwise it does not even load libfabric.
  std::optional<NetworkOptions> network{};

  /// The most staging memory in use at once, in each memory.
  std::size_t staging_bytes = std::size_t{128} << 20;
  /// The most that each memory holds at once in snapshots: copies of sources that overlap their
  /// destination, and of index arrays. A transfer that needs more by itself is refused.
  std::size_t snapshot_bytes = std::size_t{4} << 30;
  /// By default, the plugin that owns each memory.
  ScratchAllocator scratch{};
  /// With this many transfers in flight, a further one fails at once as `busy`.
  std::size_t max_in_flight = std::size_t{4} << 20;
  /// How many transfers, from the first on, `Engine::trace` records.
  std::size_t traced_transfers = 0;

  /// If set, the engine starts no threads. It calls this, from any thread, when there is work for
  /// one more thread to call `Engine::progress`. It must not call the engine or throw.
  std::function<void()> wake{};
  /// If set, it is handed each callback whose event completes later than `then` was called, to run
  /// where it likes. Otherwise the thread that completes the event runs it.
  std::function<void(std::function<void()>)> run_callback{};
  /// Told of a failure that nobody looked at, and of an exception that leaves a callback. By
  /// default it prints to standard error.
  std::function<void(const Status&)> on_unseen_failure{};
};

}  // namespace ferry
