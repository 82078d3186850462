#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "channels/fabric/link/link.h"

namespace ferry::fabric {

/// Shared memory through which an owner that is polling moves one small run for its client. That
/// takes a third of the time of the system call which the client would make.
class alignas(64) Hatch {
 public:
  static constexpr std::size_t kMostBytes = 4096;

  /// For the client. It waits some microseconds at most, and says whether the run was moved.
  bool pass(const Reach& reach, std::span<std::byte> local);
  /// Whether the owner is still at a run, which no later write may overtake.
  bool is_taken() const { return state_.load(std::memory_order_acquire) == State::taken; }
  /// For the owner. Says whether there was a run.
  bool serve(Link::Listener& owner);

 private:
  enum class State : std::uint8_t { idle, offered, taken, done };

  std::atomic<State> state_;
  /// The owner reads each of these once, since the client could change them.
  std::atomic<std::uint8_t> gets_;
  std::atomic<std::uint32_t> size_;
  std::atomic<std::uint64_t> region_;
  std::atomic<std::int64_t> offset_;
  std::array<std::byte, kMostBytes> bytes_;
};

}  // namespace ferry::fabric
