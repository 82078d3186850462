#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>

#include "ferry/channel/channel.h"
#include "kernels/host/spin_lock.h"
#include "kernels/host/work.h"

namespace ferry::host {

/// An accepted task.
struct Job {
  Task* task = nullptr;
  bool urgent = false;
  std::unique_ptr<Work> work{};
  /// Lanes of the current phase that have rounds left to run.
  std::atomic<std::int64_t> open_lanes{0};
  /// Set by the first share that fails, which then writes the task's status.
  std::atomic<bool> failed{false};
};

/// One round of some lanes of a job.
struct Shares {
  std::shared_ptr<Job> job{};
  Range lanes{};
  std::int64_t round = 0;
};

/// The shares that are ready to run, urgent ones first. Thread-safe.
class ShareQueue {
 public:
  bool empty() const { return entries_ == 0; }

  /// Behind all others of its urgency.
  void push_back(Shares shares);
  /// Ahead of them, for a job that is under way.
  void push_front(Shares shares);
  /// Takes a single lane's share.
  std::optional<Shares> claim();

 private:
  std::deque<Shares>& queue_of(const Shares& shares) { return queues_[shares.job->urgent ? 0 : 1]; }

  SpinLock lock_;
  std::array<std::deque<Shares>, 2> queues_;
  /// Lets idle threads look without taking the lock.
  alignas(kLine) std::atomic<std::size_t> entries_{0};
};

}  // namespace ferry::host
