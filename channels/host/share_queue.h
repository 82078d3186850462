#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <span>
#include <thread>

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

/// One round of one lane of a job.
struct Share {
  std::shared_ptr<Job> job{};
  std::int64_t lane = 0;
  std::int64_t round = 0;
};

/// The shares that are ready to run, urgent ones first. Thread-safe.
///
/// A job's lanes are cut into a part for each worker, and a core takes from its own part first. So
/// a core goes through memory in order, and a repeated transfer finds its data in the same cache.
class ShareQueue {
 public:
  /// Among the shares of one urgency.
  enum class Place : std::uint8_t { first, last };

  explicit ShareQueue(std::int64_t workers) : workers_(workers) {}

  std::int64_t ready(bool urgent) const;
  bool empty() const { return ready(true) == 0 && ready(false) == 0; }

  /// Adds the first round of every lane of the current phase of some jobs of one urgency. If this
  /// or `resume` throws, it has added nothing.
  void open(std::span<const std::shared_ptr<Job>> jobs, Place place);
  /// Adds a later round at the front, and keeps it for this thread a short while.
  void resume(const Share& share);
  /// Nothing if the queue is empty, or all its shares are being kept for other threads.
  std::optional<Share> claim();

 private:
  struct Entry {
    std::shared_ptr<Job> job{};
    Range lanes{};
    std::int64_t round = 0;
    std::int64_t home = 0;  ///< For a first round: the number of its core, modulo the workers.
    std::thread::id holder{};
    std::chrono::steady_clock::time_point held_until{};
  };

  SpinLock lock_;
  std::array<std::list<Entry>, 2> queues_;
  /// Shares in each queue, which idle threads read without taking the lock.
  alignas(kLine) std::array<std::atomic<std::int64_t>, 2> ready_{};
  std::int64_t workers_;
};

}  // namespace ferry::host
