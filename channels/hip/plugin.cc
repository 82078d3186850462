#include "ferry/channel/plugin.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <numeric>
#include <string>

#include "channels/hip/channel.h"
#include "channels/hip/device.h"
#include "channels/hip/driver_copy.h"

namespace ferry::hip {
namespace {

/// The driver's numbers of the devices to use.
std::vector<int> choose_devices(const EngineOptions& options) {
  if (options.devices && options.devices->empty()) {
    throw Error(Code::unsupported, "EngineOptions::devices is empty");
  }
  int count = 0;
  const hipError_t result = hipGetDeviceCount(&count);
  if (result != hipSuccess || count == 0) {
    throw Error(Code::unsupported, result != hipSuccess
                                       ? std::string("no usable GPU: ") + hipGetErrorString(result)
                                       : "no GPU");
  }
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  if (options.devices) numbers = *options.devices;
  for (const int number : numbers) {
    const std::string naming = "EngineOptions::devices names device " + std::to_string(number);
    if (number < 0 || number >= count) {
      throw Error(Code::invalid_argument, naming + ", of " + std::to_string(count));
    }
    if (std::ranges::count(numbers, number) > 1) {
      throw Error(Code::invalid_argument, naming + " twice");
    }
  }
  return numbers;
}

/// Its memories are the pinned one, then one for each device.
class HipPlugin final : public Plugin {
 public:
  explicit HipPlugin(const PluginContext& context) : pinned_{context.first_memory} {
    for (const int number : choose_devices(*context.options)) {
      const Memory memory{pinned_.id + 1 + static_cast<std::uint32_t>(devices_.size())};
      drivers_.emplace_back(devices_.emplace_back(number, memory));
    }
    for (Device& device : devices_) {
      device.reach_pinned(pinned_);
      if (!context.options->peer_access) continue;
      for (const Device& peer : devices_) device.reach_if_possible(peer);
    }
  }

  std::vector<MemoryInfo> memories() const override {
    const auto host_bytes = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * getpagesize();
    std::vector<MemoryInfo> list{{.memory = pinned_,
                                  .kind = MemoryKind::pinned,
                                  .name = "pinned",
                                  .description = "host memory that every device can reach",
                                  .bytes = host_bytes,
                                  .staging = pinned_}};
    for (const Device& device : devices_) {
      list.push_back({.memory = device.memory(),
                      .kind = MemoryKind::device,
                      .name = "device" + std::to_string(index_of(device.memory())),
                      .description = device.model(),
                      .bytes = device.bytes(),
                      .number = device.number(),
                      .staging = pinned_});
    }
    return list;
  }

  std::vector<std::unique_ptr<Channel>> channels(std::span<const MemoryInfo> /*all*/) override {
    std::vector<std::unique_ptr<Channel>> list;
    for (Device& device : devices_) {
      list.push_back(make_channel("hip" + std::to_string(list.size()), device, aliases_));
    }
    return list;
  }

  void* allocate(Memory memory, std::size_t size) override {
    const DeviceScope scope = device_for(memory).enter();
    return memory == pinned_ ? allocate_pinned(size) : allocate_on_device(size);
  }

  void free(Memory memory, void* address, std::size_t /*size*/) noexcept override {
    device_for(memory).release([&] {
      memory == pinned_ ? Releaser<hipHostFree>()(address) : Releaser<hipFree>()(address);
    });
  }

  std::optional<Memory> pin(void* address, std::size_t size) override {
    const DeviceScope scope = device_for(pinned_).enter();
    check(hipHostRegister(address, size, hipHostRegisterPortable | hipHostRegisterMapped),
          ("pin " + std::to_string(size) + " bytes").c_str());
    const std::optional<Whereabouts> place = whereabouts(address);
    if (!place || place->aliased) aliases_ = true;
    return pinned_;
  }

  void unpin(void* address) noexcept override {
    device_for(pinned_).release([&] { Releaser<hipHostUnregister>()(address); });
  }

  std::optional<Memory> identify(const void* address) const override {
    const std::optional<Whereabouts> place = whereabouts(address);
    if (!place) return {};
    if (place->pinned) {
      if (place->aliased) aliases_ = true;
      return pinned_;
    }
    const auto owner = std::ranges::find(devices_, place->device, &Device::number);
    return owner != devices_.end() ? std::optional(owner->memory()) : std::nullopt;
  }

  void* extension(Memory memory, std::string_view name) override {
    if (name != Driver::kName || memory == pinned_) return nullptr;
    return static_cast<Driver*>(&drivers_[index_of(memory)]);
  }

 private:
  std::size_t index_of(Memory memory) const { return memory.id - pinned_.id - 1; }

  /// Pinning needs some device's context, so it borrows one that exists already if it can.
  Device& device_for(Memory memory) {
    if (memory != pinned_) return devices_[index_of(memory)];
    const auto used = std::ranges::find_if(devices_, &Device::used);
    return used != devices_.end() ? *used : devices_.front();
  }

  Memory pinned_;
  std::deque<Device> devices_;
  std::deque<PlainDriver> drivers_;
  mutable std::atomic<bool> aliases_ = false;
};

std::unique_ptr<Plugin> create(const PluginContext& context) {
  return std::make_unique<HipPlugin>(context);
}

constexpr PluginTable kTable{.name = "hip", .create = create};

}  // namespace
}  // namespace ferry::hip

const ferry::PluginTable* ferry_plugin() { return &ferry::hip::kTable; }
