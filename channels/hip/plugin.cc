#include "ferry/channel/plugin.h"

#include <algorithm>
#include <deque>
#include <numeric>
#include <string>
#include <tuple>

#include "channels/hip/channel.h"
#include "channels/hip/device.h"
#include "channels/hip/holds.h"
#include "channels/hip/ipc.h"
#include "channels/hip/pinned.h"
#include "channels/hip/plain_driver.h"
#include "channels/hip/streams.h"
#include "channels/hip/watcher.h"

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

/// Its memories are the pinned ones, then one for each device.
class HipPlugin final : public Plugin, private Allocations {
 public:
  explicit HipPlugin(const PluginContext& context)
      : pinned_(context.topology, {context.first_memory}),
        watcher_(std::make_shared<Watcher>(context)),
        holds_(std::make_shared<Holds>(watcher_)),
        mappings_(std::make_shared<Mappings>(holds_)) {
    const std::vector<int> numbers = choose_devices(*context.options);
    for (const int number : numbers)
      staging_.push_back(pinned_.nearest_to(Device(number, {}).pci_address()));
    Memory next{context.first_memory + static_cast<std::uint32_t>(pinned_.size())};
    for (const int number : numbers) {
      Device& device = devices_.emplace_back(number, next);
      ++next.id;
      drivers_.emplace_back(device);
      streams_.emplace_back(device, *watcher_, *holds_);
    }
    for (Device& device : devices_) {
      for (const Memory pinned : staging_) device.reach_pinned(pinned);
      if (!context.options->peer_access) continue;
      for (const Device& peer : devices_) device.reach_if_possible(peer);
    }
  }

  ~HipPlugin() override { stop(); }
  HipPlugin(const HipPlugin&) = delete;
  HipPlugin& operator=(const HipPlugin&) = delete;

  std::vector<MemoryInfo> memories() const override {
    std::vector<MemoryInfo> list = pinned_.list();
    for (const Device& device : devices_) {
      const std::size_t index = index_of(device.memory());
      list.push_back({.memory = device.memory(),
                      .kind = MemoryKind::device,
                      .name = "device" + std::to_string(index),
                      .description = device.model(),
                      .bytes = device.bytes(),
                      .number = device.number(),
                      .staging = staging_[index]});
    }
    return list;
  }

  std::vector<std::unique_ptr<Channel>> channels(std::span<const MemoryInfo> /*all*/) override {
    std::vector<std::unique_ptr<Channel>> list;
    for (Device& device : devices_) {
      list.push_back(
          make_channel("hip" + std::to_string(list.size()), device, pinned_.aliases(), *mappings_));
    }
    return list;
  }

  void* allocate(Memory memory, std::size_t size) override {
    holds_->catch_up();
    return with_device_for(memory, [&] {
      return pinned_.has(memory) ? pinned_.allocate(memory, size) : allocate_on_device(size);
    });
  }

  void free(Memory memory, void* address, std::size_t size) noexcept override {
    holds_->free_when_safe(size, [=, this] {
      device_for(memory).within([&] {
        pinned_.has(memory) ? pinned_.free(memory, address, size) : Releaser<hipFree>()(address);
      });
    });
  }

  std::optional<Memory> pin(void* address, std::size_t size) override {
    holds_->catch_up();
    return with_device_for(staging_.front(), [&] { return pinned_.pin(address, size); });
  }

  void unpin(void* address) noexcept override {
    holds_->free_when_safe(pinned_.disown(address), [=, this] {
      device_for(staging_.front()).within([&] { pinned_.unpin(address); });
    });
  }

  std::optional<Memory> identify(const void* address) const override {
    return memory_at(address, whereabouts(address));
  }

  std::optional<Allocation> find(const void* address) const override {
    const Whereabouts place = whereabouts(address);
    if (place.kind == Whereabouts::Kind::pageable) return {};
    const std::optional<Memory> memory = memory_at(address, place);
    if (!memory && place.kind == Whereabouts::Kind::device) {
      throw Error(Code::unsupported, "an address lies on GPU " + std::to_string(place.device) +
                                         ", which is not among `EngineOptions::devices`");
    }
    return Allocation{memory.value_or(Memory()), reinterpret_cast<std::byte*>(place.begin),
                      place.size};
  }

  void* extension(Memory memory, std::string_view name) override {
    if (name == Allocations::kName) return static_cast<Allocations*>(this);
    if (pinned_.has(memory)) return nullptr;
    if (name == Driver::kName) return static_cast<Driver*>(&drivers_[index_of(memory)]);
    if (name == Streams::kName) return static_cast<Streams*>(&streams_[index_of(memory)]);
    if (name == Ipc::kName) return static_cast<Ipc*>(&ipc_);
    return nullptr;
  }

  bool progress() override { return watcher_->progress(); }

  void stop() noexcept override {
    watcher_->cancel();
    holds_->stop();
    watcher_->join();
  }

 private:
  std::size_t index_of(Memory memory) const { return memory.id - devices_.front().memory().id; }

  std::optional<Memory> memory_at(const void* address, const Whereabouts& place) const {
    if (place.kind == Whereabouts::Kind::pinned) return pinned_.identify(address, place);
    for (const Device& device : devices_) {
      if (place.is_on(device.number())) return device.memory();
    }
    return {};
  }

  /// Pinning needs some device's living context, so it borrows one that exists already if it can,
  /// or else that of a device near the memory.
  Device& device_for(Memory memory) {
    if (!pinned_.has(memory)) return devices_[index_of(memory)];
    return *std::ranges::min_element(devices_, {}, [&](const Device& device) {
      return std::tuple(device.lost(), !device.used(),
                        staging_[index_of(device.memory())] != memory);
    });
  }

  template <class Call>
  std::invoke_result_t<Call> with_device_for(Memory memory, const Call& call) {
    for (;;) {
      Device& device = device_for(memory);
      try {
        const DeviceScope scope = device.enter();
        return call();
      } catch (const Error&) {
        if (!device.check_if_lost() || device_for(memory).lost()) throw;
      }
    }
  }

  PinnedMemories pinned_;
  std::shared_ptr<Watcher> watcher_;
  std::shared_ptr<Holds> holds_;
  std::shared_ptr<Mappings> mappings_;
  // By the index of the device.
  std::vector<Memory> staging_;
  std::deque<Device> devices_;
  std::deque<PlainDriver> drivers_;
  std::deque<DeviceStreams> streams_;

  DeviceIpc ipc_{devices_, *mappings_};
};

std::unique_ptr<Plugin> create(const PluginContext& context) {
  return std::make_unique<HipPlugin>(context);
}

constexpr PluginTable kTable{.name = "hip", .create = create};

}  // namespace
}  // namespace ferry::hip

const ferry::PluginTable* ferry_plugin() { return &ferry::hip::kTable; }
