#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <new>
#include <utility>
#include <vector>

#include "channels/hip/device.h"
#include "channels/hip/watcher.h"
#include "ferry/streams.h"

namespace ferry::hip {

/// The callers' streams that are held, on all devices.
///
/// Freeing memory waits for every stream and keeps all other work from starting meanwhile, the
/// transfer that would release a held one included. So frees are put off until none is held.
class Holds : public std::enable_shared_from_this<Holds> {
 public:
  explicit Holds(std::shared_ptr<Watcher> watcher) : watcher_(std::move(watcher)) {}

  /// As `Streams::hold`. The device must be current.
  Streams::Release hold(Device& device, hipStream_t stream, std::uint32_t* status);
  /// Calls `free`, which gives back `size` bytes and does not throw, now or when no stream is held.
  template <class Free>
  void free_when_safe(std::size_t size, const Free& free) noexcept;
  /// Makes the frees that were put off, if no stream is held.
  void catch_up();
  /// Releases every stream as cancelled, and frees all that it has.
  void stop();

 private:
  struct Gate {
    Device* device = nullptr;
    GateWord word{};
    hipStream_t stream = nullptr;
    std::uint64_t ticket = 0;  ///< Of the hold that keeps it closed, or 0.
  };
  struct Closing {
    std::size_t gate;
    std::uint64_t ticket;
    std::uint64_t* word;
  };

  Closing close_gate(Device& device, hipStream_t stream);
  void check_limits(const Device& device, hipStream_t stream) const;
  std::size_t spare_gate(Device& device);
  void release(const Closing& closing, Code code);
  void open(Gate& gate, Code code);

  std::shared_ptr<Watcher> watcher_;
  /// Keeps a hold from beginning between the decision to free and the call. Taken before `mutex_`.
  std::mutex freeing_;
  std::mutex mutex_;
  std::vector<Gate> gates_;
  std::size_t closed_ = 0;
  std::uint64_t tickets_ = 0;
  std::vector<std::function<void()>> put_off_;
  std::size_t put_off_bytes_ = 0;
  bool stopped_ = false;
};

template <class Free>
void Holds::free_when_safe(std::size_t size, const Free& free) noexcept {
  const std::lock_guard no_holds(freeing_);
  std::unique_lock lock(mutex_);
  if (closed_ == 0) {
    lock.unlock();
    return free();
  }
  try {
    put_off_.emplace_back(free);
    put_off_bytes_ += size;
  } catch (const std::bad_alloc&) {
    return;  // Losing the bytes is better than a deadlock.
  }
}

}  // namespace ferry::hip
