#pragma once

#include <mutex>

#include "channels/hip/device.h"
#include "ferry/driver.h"

namespace ferry::hip {

/// The `Driver` extension of one device.
class PlainDriver final : public Driver {
 public:
  explicit PlainDriver(Device& device) : device_(device) {}
  ~PlainDriver() override;
  PlainDriver(const PlainDriver&) = delete;
  PlainDriver& operator=(const PlainDriver&) = delete;

  void copy(void* to, const void* from, std::size_t size) override;
  void copy(std::span<const Block> blocks) override;
  void fill(void* to, std::byte value, std::size_t size) override;

 private:
  /// Has `start` put work on a stream, and waits for that even if `start` gives an error.
  template <class Start>
  void run(const Start& start);
  hipStream_t stream();

  Device& device_;
  std::mutex mutex_;
  OwnedStream stream_;
};

}  // namespace ferry::hip
