#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

#include "ferry/detail/spin_lock.h"
#include "runtime/events/agenda.h"
#include "runtime/scheduler/shards.h"
#include "runtime/scheduler/work_queue.h"

namespace ferry::runtime {

/// Where any thread leaves work for a lane. One thread at a time drains it.
class Inbox {
 public:
  /// The work comes out after what this thread gave to `add` before. Threads seldom contend here.
  void add(Work& work) noexcept;
  /// The work comes out after all that any thread added before.
  void add_in_order(Work& work) noexcept;

  /// Sequentially consistent.
  bool empty() const { return stack_.load() == nullptr && filled_.load() == 0; }
  /// Changes as work is added, and is null if there is none. Only to compare.
  const void* newest() const;

  /// Gives `take` spans of work. One of several items holds only what was given to `add`.
  template <class Take>
  void drain(Take take) {
    // The stack is taken first and given last, so that the trays hold all that its work follows.
    Work* stacked = stack_.load() != nullptr ? stack_.exchange(nullptr) : nullptr;
    for (Mask trays = filled_.load() != 0 ? filled_.exchange(0) : 0; trays != 0;
         trays &= trays - 1) {
      Tray& tray = trays_[std::countr_zero(trays)];
      tray.swap();
      take(std::span<Work* const>(tray.taken));
      recycle(tray.taken);
    }
    for (Work* work = Chain<Work>::reversed(stacked); work != nullptr;) {
      prefetch(work);
      take(std::array{std::exchange(work, work->next)});
    }
  }

 private:
  using Mask = std::uint32_t;
  static_assert(kShards <= 8 * sizeof(Mask));

  struct alignas(kCacheLine) Tray {
    void swap() {
      const std::lock_guard guard(lock);
      added.swap(taken);
    }

    detail::SpinLock lock;
    std::atomic<const Work*> newest = nullptr;
    std::vector<Work*> added;
    std::vector<Work*> taken;  ///< Empty between drains.
  };

  alignas(kCacheLine) std::atomic<Work*> stack_ = nullptr;
  std::atomic<Mask> filled_ = 0;  ///< A bit for each tray that has work.
  std::array<Tray, kShards> trays_;
};

}  // namespace ferry::runtime
