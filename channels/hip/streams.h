#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <type_traits>
#include <vector>

#include "channels/hip/device.h"
#include "channels/hip/holds.h"
#include "channels/hip/watcher.h"
#include "ferry/streams.h"

namespace ferry::hip {

/// The `Streams` extension of one device. It calls the driver only once it is used.
class DeviceStreams final : public Streams {
 public:
  DeviceStreams(Device& device, Watcher& watcher, Holds& holds)
      : device_(device), watcher_(watcher), holds_(holds) {}
  ~DeviceStreams() override;
  DeviceStreams(const DeviceStreams&) = delete;
  DeviceStreams& operator=(const DeviceStreams&) = delete;

  void watch_stream(void* stream, Reached reached) override;
  void watch_event(void* event, Reached reached) override;
  Release hold(void* stream, std::uint32_t* status) override;

 private:
  /// A stream that waits for the caller's events, so that they may be reused. It touches no memory,
  /// and so is destroyed without waiting.
  using Relay = std::unique_ptr<std::remove_pointer_t<hipStream_t>, Releaser<hipStreamDestroy>>;

  void make_relays();
  hipStream_t pick_relay();
  void prepare_for_holds();
  void check_status_word(const std::uint32_t* status) const;

  Device& device_;
  Watcher& watcher_;
  Holds& holds_;
  std::mutex mutex_;
  std::vector<Relay> relays_;
  std::size_t next_relay_ = 0;
  bool prepared_ = false;
};

}  // namespace ferry::hip
