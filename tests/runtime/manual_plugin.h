#pragma once

#include <atomic>
#include <cstddef>
#include <mutex>
#include <string_view>
#include <vector>

#include "ferry/channel/services.h"

namespace ferry::test {

/// The controls of a plugin whose memory is a pretend device, and whose in-order channel runs
/// contiguous copies only when a test lets it.
struct Manual {
  static constexpr std::string_view kName = "manual";

  std::atomic<std::size_t> room = 1000;
  std::atomic<bool> running = true;
  /// Whether `run_at_once` says that it may have written before it declines.
  std::atomic<bool> gives_up = false;
  /// A task that writes here fails.
  std::atomic<const void*> poisoned = nullptr;
  std::atomic<std::size_t> allocations = 0;
  std::atomic<std::size_t> quotes = 0;
  /// For a test that plans steps as a plugin would.
  Services* services = nullptr;

  std::mutex mutex;
  /// The destination of each task accepted, and how many were in each batch.
  std::vector<const void*> accepted;
  std::vector<std::size_t> batches;
};

}  // namespace ferry::test
