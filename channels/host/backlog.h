#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <memory>
#include <span>

#include "channels/host/board.h"
#include "ferry/detail/inline_vector.h"
#include "ferry/detail/spin_lock.h"

namespace ferry::host {

/// The accepted tasks that are not on the board: urgent ones first, and then the oldest.
/// Thread-safe.
class Backlog {
 public:
  struct Entry {
    Task* task = nullptr;
    /// Null if one thread is to run all of the task.
    std::unique_ptr<Job> job{};
    double effort = 0;

    std::int64_t shares() const { return job ? job->work->phase().lanes : 1; }
  };

  /// No more than `Channel::progress` may finish at once.
  static constexpr std::size_t kMostWhole = 64;

  /// A job with a slot reserved for it, or tasks to run whole, or neither.
  struct Next {
    std::unique_ptr<Job> job;
    Board::Slot* slot = nullptr;
    detail::InlineVector<Task*, kMostWhole> whole;
  };

  std::int64_t shares(bool urgent) const { return shares_[urgent ? 0 : 1].load(); }
  bool empty() const { return shares(true) == 0 && shares(false) == 0; }

  /// If memory runs out it throws, and has added nothing.
  void add(std::span<Entry> entries, bool urgent);
  /// Finds nothing while another thread is at it, or if a job is next and the board is full.
  Next take(Board& board);

 private:
  alignas(kLine) std::array<std::atomic<std::int64_t>, 2> shares_{};
  detail::SpinLock lock_;
  alignas(kLine) std::array<std::deque<Entry>, 2> queues_;
};

}  // namespace ferry::host
