#pragma once

#include <array>
#include <deque>
#include <optional>

#include "channels/hip/device.h"
#include "channels/hip/mappings.h"
#include "ferry/ipc.h"

namespace ferry::hip {

/// The `Ipc` extension of all devices. It calls the driver only once it is used.
class DeviceIpc final : public Ipc {
 public:
  DeviceIpc(std::deque<Device>& devices, Mappings& mappings);

  std::optional<Shared> share(const void* address, std::size_t size) override;
  std::optional<Memory> memory_of(const IpcHandle& handle) const override;
  Mapping open(const IpcHandle& handle) override;

 private:
  struct Origin;
  struct Contents;

  Origin origin_of(const Device& device) const;
  /// Null unless the handle can be opened here.
  Device* device_of(const Contents& contents) const;

  std::deque<Device>& devices_;
  Mappings& mappings_;
  std::array<char, 40> boot_{};  ///< Tells machines apart, where GPUs have no true UUID.
};

}  // namespace ferry::hip
