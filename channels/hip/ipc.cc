#include "channels/hip/ipc.h"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <fstream>
#include <string>

namespace ferry::hip {

/// Names a device in the same way in every process, whatever each calls it.
struct DeviceIpc::Origin {
  /// Changes with the layout of a handle.
  std::array<char, 8> format{'f', 'e', 'r', 'r', 'y', 'i', 'p', '1'};
  std::array<char, 40> boot{};
  std::array<char, 40> pci_address{};
  Uuid uuid{};  ///< Tells apart the partitions of one card.

  friend bool operator==(const Origin&, const Origin&) = default;
};

struct DeviceIpc::Contents {
  Origin origin;
  std::int64_t process;
  std::uint64_t offset;
  std::uint64_t size;
  DriverHandle allocation;
};

DeviceIpc::DeviceIpc(std::deque<Device>& devices, Mappings& mappings)
    : devices_(devices), mappings_(mappings) {
  std::ifstream("/proc/sys/kernel/random/boot_id").read(boot_.data(), std::ssize(boot_));
}

DeviceIpc::Origin DeviceIpc::origin_of(const Device& device) const {
  Origin origin{.boot = boot_, .uuid = device.uuid()};
  device.pci_address().copy(origin.pci_address.data(), origin.pci_address.size());
  return origin;
}

Device* DeviceIpc::device_of(const Contents& contents) const {
  if (contents.process == getpid()) return nullptr;
  const auto found = std::ranges::find_if(
      devices_, [&](const Device& device) { return origin_of(device) == contents.origin; });
  return found != devices_.end() ? &*found : nullptr;
}

std::optional<Ipc::Shared> DeviceIpc::share(const void* address, std::size_t size) {
  const Whereabouts place = whereabouts(address);
  const auto owner = std::ranges::find_if(
      devices_, [&](const Device& device) { return place.is_on(device.number()); });
  if (owner == devices_.end() || place.size == 0 || mappings_.holds(address)) return {};
  const std::size_t offset = bits_of(address) - place.begin;
  if (size > place.size - offset) return {};

  const DeviceScope scope = owner->enter();
  hipIpcMemHandle_t allocation{};
  if (hipIpcGetMemHandle(&allocation, reinterpret_cast<void*>(place.begin)) != hipSuccess) {
    forget_error();  // Memory from a pool, say.
    return {};
  }
  const Contents contents{origin_of(*owner), getpid(), offset, size,
                          std::bit_cast<DriverHandle>(allocation)};
  return Shared{.handle = std::bit_cast<IpcHandle>(contents),
                .whole = offset == 0 && place.size - size < kAllocationUnit};
}

std::optional<Memory> DeviceIpc::memory_of(const IpcHandle& handle) const {
  const Device* device = device_of(std::bit_cast<Contents>(handle));
  return device != nullptr ? std::optional(device->memory()) : std::nullopt;
}

Ipc::Mapping DeviceIpc::open(const IpcHandle& handle) {
  const auto contents = std::bit_cast<Contents>(handle);
  Device* device = device_of(contents);
  if (device == nullptr) {
    throw Error(Code::unsupported,
                "the handle is not another process's, for a GPU that this engine uses");
  }
  const DeviceScope scope = device->enter();
  const auto [base, size] = mappings_.open(device->number(), contents.allocation);
  if (contents.offset > size || contents.size > size - contents.offset) {
    throw Error(Code::invalid_argument, "the handle names " + std::to_string(contents.size) +
                                            " bytes at offset " + std::to_string(contents.offset) +
                                            " of an allocation of " + std::to_string(size));
  }
  return {{base, base.get() + contents.offset}, contents.size, device->memory()};
}

}  // namespace ferry::hip
