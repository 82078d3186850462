#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "ferry/channel/channel.h"
#include "ferry/detail/inline_vector.h"
#include "ferry/detail/spin_lock.h"
#include "kernels/host/work.h"

namespace ferry::host {

using Clock = std::chrono::steady_clock;

struct Job;

/// Some lanes of a job, which wait for one core.
struct Part {
  Job* job = nullptr;
  Part* next = nullptr;
  Range lanes{};
  std::int64_t round = 0;
  /// Until then, other cores leave it alone.
  Clock::time_point held_until{};
};

/// An accepted task.
struct Job {
  Job(Task& accepted, std::unique_ptr<Work> divided)
      : task(&accepted), bases(accepted.bases), work(std::move(divided)) {}

  Task* task;
  std::byte* const* bases;  ///< The task's, to be prefetched with it.
  std::unique_ptr<Work> work;
  /// The job with the lowest runs first.
  std::uint64_t rank = 0;
  std::int64_t rounds = 1;
  std::thread::id submitter = std::this_thread::get_id();
  /// Set by the first share that fails, which then writes the task's status.
  std::atomic<bool> failed{false};
  detail::InlineVector<Part, 2> parts{};
  /// Lanes of the current phase that have rounds left to run.
  std::atomic<std::int64_t> open_lanes{0};
};

/// One round of one lane of a job.
struct Share {
  Part* part = nullptr;
  std::int64_t lane = 0;
  std::int64_t round = 0;
};

/// The shares that are ready to run, in the order of their jobs' ranks. Thread-safe.
///
/// A job's lanes are cut into a part for each core, and a core takes from its own part first. So a
/// core goes through memory in order, and a repeated transfer finds its data in the same cache.
/// Each core has a list and a lock of its own, so cores do not queue up to start.
class ShareQueue {
 public:
  explicit ShareQueue(std::int64_t workers) : desks_(workers) {}

  /// The rank of the `number`th job.
  static std::uint64_t rank_of(std::uint64_t number, bool urgent) {
    return urgent ? number : number | kOrdinary;
  }

  std::int64_t ready(bool urgent) const;
  bool empty() const;

  /// Cuts the job's current phase into parts. Only this can throw.
  void prepare(Job& job) const;
  /// Adds the first round of every lane of a prepared job, which must last until they have run.
  void open(Job& job) noexcept;
  /// Adds the round after this one, and keeps it for this core a short while.
  void resume(const Share& share) noexcept;
  /// Nothing if the queue is empty, or its shares are being kept for other cores.
  std::optional<Share> claim() noexcept;

 private:
  static constexpr std::uint64_t kOrdinary = std::uint64_t{1} << 63;
  static constexpr std::uint64_t kNoRank = UINT64_MAX;

  /// One core's parts. The atomics are written under the lock, and read without it.
  struct alignas(kLine) Desk {
    detail::SpinLock lock;
    std::atomic<Part*> first{nullptr};
    std::atomic<std::uint64_t> rank{kNoRank};  ///< Of the first.
    std::atomic<Clock::time_point> held_until{};
    std::array<std::atomic<std::int64_t>, 2> shares{};  ///< Urgent and ordinary.

    void add(Part& part);
    std::optional<Share> take(bool own);
    void show(Part* part);
    void count(const Job& job, std::int64_t more);
  };

  std::size_t own_desk() const;

  std::vector<Desk> desks_;
};

}  // namespace ferry::host
