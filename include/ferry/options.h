#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ferry/status.h"

namespace ferry {

struct EngineOptions {
  /// The CPUs that host workers run on, one each, by the system's numbers. By default, one worker
  /// on every core that the process may use.
  std::vector<unsigned> cores{};
  /// The GPUs to use, by the driver's numbers. By default all; an empty list means none.
  std::optional<std::vector<int>> devices{};
  /// Whether one GPU may reach another's memory directly. If not, data goes through the host.
  bool peer_access = true;
  /// Shared objects to load as plugins, in place of the ones installed beside the library.
  std::optional<std::vector<std::string>> plugins{};

  /// The most staging memory in use at once, in each memory.
  std::size_t staging_bytes = std::size_t{128} << 20;
  /// The most that each memory holds at once in snapshots: copies of sources that overlap their
  /// destination, and of index arrays. A transfer that needs more by itself is refused.
  std::size_t snapshot_bytes = std::size_t{4} << 30;
  /// With this many transfers in flight, a further one fails at once as `busy`.
  std::size_t max_in_flight = std::size_t{4} << 20;

  /// Told of a failure that nobody looked at, and of an exception that leaves a callback. By
  /// default it prints to standard error.
  std::function<void(const Status&)> on_unseen_failure{};
};

}  // namespace ferry
