#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string_view>

#include "ferry/status.h"

namespace ferry {

/// An extension of a GPU's memory, which orders the caller's streams on that GPU against other
/// work. `ferry/device/streams.h` puts it in terms of events, and states its limits. A `stream` is
/// a `hipStream_t`, and an `event` a `hipEvent_t`. A call that throws `Error` has no effect.
class Streams {
 public:
  static constexpr std::string_view kName = "streams";

  /// Called once, under no lock, or else destroyed uncalled when the engine shuts down. It may call
  /// HIP and the engine, and must not throw.
  using Reached = std::function<void(const Status&)>;
  /// Lets a held stream go on. It never waits for the device, and may outlive the engine.
  using Release = std::function<void(Code)>;

  virtual ~Streams() = default;
  /// Calls `reached` when the work that is on `stream` now has finished or failed.
  virtual void watch_stream(void* stream, Reached reached) = 0;
  /// The same, for the work that `event` stands for now.
  virtual void watch_event(void* event, Reached reached) = 0;
  /// Stops `stream` until the result is called, then stores the code at `status` unless it is null.
  virtual Release hold(void* stream, std::uint32_t* status) = 0;
};

/// An environment variable that a GPU's driver reads when it starts.
struct DriverSetting {
  const char* name;
  const char* value;
};

/// What `Streams::hold` needs: kernels that are loaded before they are launched, and enough
/// hardware queues that a held stream shares none with a transfer.
inline constexpr std::array<DriverSetting, 2> kCudaHoldSettings{
    {{"CUDA_MODULE_LOADING", "EAGER"}, {"CUDA_DEVICE_MAX_CONNECTIONS", "32"}}};
inline constexpr std::array<DriverSetting, 2> kAmdHoldSettings{
    {{"HIP_ENABLE_DEFERRED_LOADING", "0"}, {"GPU_MAX_HW_QUEUES", "16"}}};

}  // namespace ferry
