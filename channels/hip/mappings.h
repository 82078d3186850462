#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "channels/hip/holds.h"
#include "ferry/channel/channel.h"

namespace ferry::hip {

using DriverHandle = std::array<std::byte, sizeof(hipIpcMemHandle_t)>;

/// The other processes' allocations that are mapped here, each once. It is thread-safe, and lasts
/// as long as any of them.
class Mappings : public std::enable_shared_from_this<Mappings> {
 public:
  struct Opened {
    std::shared_ptr<std::byte> base;
    std::size_t size;
  };

  explicit Mappings(std::shared_ptr<Holds> holds) : holds_(std::move(holds)) {}

  /// `device` is current, and is the one that the allocation lies on.
  Opened open(int device, const DriverHandle& handle);
  bool any() const { return any_.load(); }
  bool holds(const void* address);
  /// Peer access is not promised to cover a mapping, so each device opens it for itself. `device`
  /// is current. An address outside any mapping comes back as it is.
  void* address_on(int device, std::byte* address);
  /// Throws `Error` for a reduction that would need locks in common with a mapping's owner. Those
  /// are not shared, because a process that died with one would hang the other's device.
  void check_reduction(const Task& task);

 private:
  struct Entry {
    DriverHandle handle{};
    std::size_t size = 0;
    std::size_t users = 0;
    std::map<int, std::byte*> bases{};  ///< By device.
  };
  /// By the address on its own device, which the driver may give for unlike handles.
  using Entries = std::multimap<std::uintptr_t, Entry>;

  Entries::iterator add(int device, const DriverHandle& handle);
  Entries::iterator find(const void* address);
  /// Opens it for the current device, unless that has been done.
  static std::byte* base_on(int device, Entry& entry);
  void drop(Entries::iterator entry) noexcept;
  void close(const Entry& entry) noexcept;

  std::shared_ptr<Holds> holds_;
  std::mutex mutex_;
  Entries entries_;
  std::map<DriverHandle, Entries::iterator> by_handle_;
  std::atomic<bool> any_ = false;
};

}  // namespace ferry::hip
