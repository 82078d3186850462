#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "channels/hip/vendor.h"
#include "ferry/memory.h"
#include "kernels/hip/launcher.h"

namespace ferry::hip {

/// Where a memory lies, as one device sees it.
enum class Place : std::uint8_t { unreachable, here, pinned, peer };

/// One GPU. Describing it gives it no context.
class Device {
 public:
  /// `number` is the driver's.
  Device(int number, Memory memory);

  int number() const { return number_; }
  Memory memory() const { return memory_; }
  const std::string& model() const { return model_; }
  const std::string& pci_address() const { return pci_address_; }
  const Uuid& uuid() const { return uuid_; }
  std::uint64_t bytes() const { return bytes_; }
  std::int64_t most_pitch() const { return most_pitch_; }
  bool raises_flags() const { return raises_flags_; }
  const DeviceLimits& limits() const { return limits_; }

  /// Called only while the plugin starts.
  void reach_pinned(Memory pinned) { neighbour(pinned).place = Place::pinned; }
  void reach_if_possible(const Device& peer);

  Place place_of(Memory memory) const {
    return memory.id < neighbours_.size() ? neighbours_[memory.id].place : Place::unreachable;
  }
  /// Lets kernels of this device, which is current, reach a peer's memory. Not thread-safe.
  void enable_peer(Memory memory);

  /// Makes the device current, which may give it a context.
  [[nodiscard]] DeviceScope enter() { return DeviceScope(use()); }
  /// Its number, for a call that may give it a context.
  int use() {
    if (!used()) used_.store(true, std::memory_order_relaxed);
    return number_;
  }
  template <class Call>
  void within(const Call& call) noexcept {
    within_device(use(), call);
  }
  bool used() const { return used_.load(std::memory_order_relaxed); }
  /// Whether a fault has killed its context, as `check_if_lost` has found.
  bool lost() const { return lost_.load(); }
  /// Asks the driver, after a call has failed.
  bool check_if_lost();

  StreamStock streams;

 private:
  struct Neighbour {
    Place place = Place::unreachable;
    int number = 0;
    bool enabled = false;
  };

  Neighbour& neighbour(Memory memory);

  int number_;
  Memory memory_;
  std::string model_;
  std::string pci_address_;
  Uuid uuid_{};
  std::uint64_t bytes_ = 0;
  std::int64_t most_pitch_ = 0;
  bool raises_flags_ = false;
  DeviceLimits limits_;
  std::vector<Neighbour> neighbours_;  ///< By memory id.
  std::atomic<bool> used_ = false;
  std::atomic<bool> lost_ = false;
};

}  // namespace ferry::hip
