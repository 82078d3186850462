#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "ferry/device/hip.h"

namespace ferry::hip {

struct DeviceLimits {
  int multiprocessors = 1;
  std::size_t l2_bytes = 0;
  std::size_t shared_bytes_per_block = 0;  ///< Without opting in to more.
};

/// Kernels add to `count` and lower `first`, with device atomics.
struct BadCounter {
  unsigned long long count;
  unsigned long long first;
};

/// What kernels need from their channel while they launch one task. Every address is in device
/// memory, is ready in stream order, and lasts until the task is finished. No call waits for the
/// device; each throws `Error` on failure.
class Launcher {
 public:
  virtual ~Launcher() = default;

  virtual hipStream_t stream() const = 0;
  virtual const DeviceLimits& limits() const = 0;
  /// Whether the task's operands include host memory, so that the link bounds its speed.
  virtual bool crosses_link() const = 0;

  /// A copy of `bytes`, for tables too long for a kernel's parameters.
  virtual const void* upload(std::span<const std::byte> bytes) = 0;
  /// Like `upload` of `make()`, but kept for later tasks with the same `owner` and `variant`.
  virtual const void* resident(const std::shared_ptr<const void>& owner, std::uint64_t variant,
                               const std::function<std::vector<std::byte>()>& make) = 0;
  /// The host's twin of `resident`, with keys of its own: keeps what `make()` gives.
  virtual std::shared_ptr<const void> remembered(
      const std::shared_ptr<const void>& owner, std::uint64_t variant,
      const std::function<std::shared_ptr<const void>()>& make) = 0;
  /// Uninitialised bytes. Callers work in rounds rather than ask for more than a few hundred MiB.
  virtual void* scratch(std::size_t size) = 0;
  /// Starts at a count of 0 and the highest `first`. The channel reports it in `Task::bad`.
  virtual BadCounter* bad_counter() = 0;
  /// Zero-initialised words, shared by all of the device's streams, to lock values with.
  virtual std::span<unsigned> locks() = 0;
  /// Follows every launch or driver call: counts it, and throws if it failed.
  virtual void launched() = 0;
};

}  // namespace ferry::hip
