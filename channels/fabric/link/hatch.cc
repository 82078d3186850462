#include "channels/fabric/link/hatch.h"

#include <cstring>

#include "ferry/detail/spin_lock.h"

namespace ferry::fabric {
namespace {

/// For how long a client waits for the owner to take a run, and then to finish it.
constexpr std::chrono::microseconds kUntilTaken{1};
constexpr std::chrono::microseconds kUntilDone{10};

}  // namespace

bool Hatch::pass(const Reach& reach, std::span<std::byte> local) {
  if (is_taken()) return false;
  if (!reach.gets) std::memcpy(bytes_.data(), local.data(), local.size());
  gets_.store(reach.gets ? 1 : 0, std::memory_order_relaxed);
  size_.store(static_cast<std::uint32_t>(reach.size), std::memory_order_relaxed);
  region_.store(reach.region, std::memory_order_relaxed);
  offset_.store(reach.offset, std::memory_order_relaxed);
  state_.store(State::offered, std::memory_order_release);
  for (const Clock::time_point start = Clock::now();; detail::relax()) {
    State state = state_.load(std::memory_order_acquire);
    if (state == State::done) break;
    const Clock::duration waited = Clock::now() - start;
    if (state != State::offered && (state != State::taken || waited > kUntilDone)) return false;
    if (state == State::offered && waited > kUntilTaken &&
        state_.compare_exchange_strong(state, State::idle)) {
      return false;
    }
  }
  if (reach.gets) std::memcpy(local.data(), bytes_.data(), local.size());
  return true;
}

bool Hatch::serve(Link::Listener& owner) {
  State state = state_.load(std::memory_order_relaxed);
  if (state != State::offered || !state_.compare_exchange_strong(state, State::taken)) return false;
  const std::size_t size = size_.load(std::memory_order_relaxed);
  const Reach reach{.region = region_.load(std::memory_order_relaxed),
                    .offset = offset_.load(std::memory_order_relaxed),
                    .size = static_cast<std::int64_t>(size),
                    .gets = gets_.load(std::memory_order_relaxed) != 0};
  std::byte* const run = size <= kMostBytes ? owner.bytes_for(reach) : nullptr;
  if (run != nullptr) {
    std::memcpy(reach.gets ? bytes_.data() : run, reach.gets ? run : bytes_.data(), size);
  }
  state_.store(run != nullptr ? State::done : State::idle, std::memory_order_release);
  return true;
}

}  // namespace ferry::fabric
