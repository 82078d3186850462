#pragma once

#include <atomic>
#include <cstdint>

#include "ferry/channel/channel.h"
#include "runtime/scheduler/prefetch.h"
#include "runtime/trace/record.h"

namespace ferry::runtime {

/// A task on its way through a lane.
struct Work : Task {
  class Owner {
   public:
    /// Comes first for a whole batch. Reference counts that submitting threads also use are best
    /// dropped here, so that their cache lines change hands once a batch.
    virtual void before_work_done(Work& /*work*/) {}
    /// Called under an `Agenda`, and under no lock.
    virtual void on_work_done(Work& work) = 0;

   protected:
    ~Owner() = default;
  };

  enum class Fate : std::uint8_t {
    ran,
    cancelled,  ///< Taken out of the queue unrun.
    overtaken,  ///< Likewise: it was `ordered` behind work that may have failed.
    refused,    ///< Likewise: there was no memory to take it, and `status` says so.
  };

  Owner* owner = nullptr;
  const std::atomic<bool>* cancelled = nullptr;
  Work* next = nullptr;
  /// If set, it gets the times at which the channel takes the work and gives it back.
  Span* span = nullptr;
  /// For `ordered` work: `Lane::setbacks` before the work that it follows was posted.
  std::uint64_t setbacks = 0;
  int priority = 0;
  Fate fate = Fate::ran;
  /// Whether `run_at_once` gave up after it may have written.
  bool begun = false;
  /// For the steps of a longer plan: a transfer that has begun is not left half done.
  bool survives_shutdown = false;
};

/// Starts to fetch work that another core wrote, and the flag and bases that a job keeps behind it.
inline void prefetch(const Task* work) {
  prefetch_to_write(work, sizeof(Work) + 3 * sizeof(void*));
}

/// Likewise the rest of that job.
inline void prefetch_owner(const Work* work) {
  constexpr std::size_t kBefore = 128;
  constexpr std::size_t kInAll = 544;
  prefetch_to_write(reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(work) - kBefore),
                    kInAll);
}

}  // namespace ferry::runtime
