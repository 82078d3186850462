#pragma once

// The uses of the driver's own copies, which run on copy engines and leave the multiprocessors
// free.

#include <mutex>

#include "channels/hip/route.h"
#include "ferry/channel/channel.h"
#include "ferry/driver.h"

namespace ferry::hip {

/// Whether a step is one contiguous or large pitched copy, into or out of the device.
bool suits_driver(const Device& device, const Step& step, const Route& route);
/// Enqueues such a step, unless its addresses are ones that some drivers copy row by row.
bool copy_by_driver(hipStream_t stream, const Task& task, const Route& route);

/// The `Driver` extension of one device.
class PlainDriver final : public Driver {
 public:
  explicit PlainDriver(Device& device) : device_(device) {}
  ~PlainDriver() override;
  PlainDriver(const PlainDriver&) = delete;
  PlainDriver& operator=(const PlainDriver&) = delete;

  void copy(void* to, const void* from, std::size_t size) override;
  void fill(void* to, std::byte value, std::size_t size) override;

 private:
  hipStream_t stream();

  Device& device_;
  std::mutex mutex_;
  OwnedStream stream_;
};

}  // namespace ferry::hip
