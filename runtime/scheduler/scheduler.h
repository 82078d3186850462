#pragma once

#include <algorithm>
#include <array>
#include <deque>
#include <memory>
#include <vector>

#include "runtime/machine/machine.h"
#include "runtime/planner/plan.h"
#include "runtime/scheduler/admission.h"
#include "runtime/scheduler/block_pool.h"
#include "runtime/scheduler/crew.h"
#include "runtime/scheduler/scratch_pool.h"

namespace ferry::runtime {

/// What jobs run on: a lane for each channel, the crews that drive them, and scratch memory.
class Scheduler final : public Helpable, public std::enable_shared_from_this<Scheduler> {
 public:
  explicit Scheduler(std::shared_ptr<Machine> machine);
  virtual ~Scheduler() = default;

  /// Starts the workers, but for those of channels that block: most engines never use them.
  void start();
  /// Starts those too, if the plan needs them. No plan may run before this has succeeded.
  void staff(const Plan& plan);
  /// Cancels what has not started, waits for the rest, and ends the workers.
  void stop();

  const std::deque<Lane>& lanes() const { return lanes_; }
  Lane& lane(std::size_t channel) { return lanes_[channel]; }
  const Crew& crew_of(std::size_t channel) const { return *crew_of_[channel]; }
  Admission& admission() { return admission_; }
  /// For the jobs that this thread makes.
  BlockPool& job_pool() { return *job_pools_[this_threads_shard()]; }
  ScratchPool& staging() { return staging_; }
  ScratchPool& snapshots() { return snapshots_; }
  /// A new one each time, so that threads need not share its reference count.
  std::shared_ptr<const Origin> make_origin();

  /// Runs a task on this thread if its channel prefers that, and says whether it did.
  bool run_at_once(const PlannedStep& planned, Task& task);
  bool run_at_once(const PlannedStep& planned, Work& work);
  /// Queues work on its channel's lane, and wakes as many workers as it deserves.
  void post(const PlannedStep& planned, Work& work);
  /// Commands of a channel, including those run at once.
  std::uint64_t commands(std::size_t channel) const;

  /// See `Engine::progress`.
  bool progress();
  bool busy() const override { return std::ranges::any_of(lanes_, &Lane::busy); }
  bool has_workers() const override { return !machine_->options().wake; }
  void help(const EventState& event, Clock::time_point deadline) override;

 private:
  struct alignas(kCacheLine) Counter {
    std::atomic<std::uint64_t> value = 0;
  };

  /// Says whether any has more to do.
  bool drive_plugins();

  std::shared_ptr<Machine> machine_;
  std::array<BlockPool::Handle, kShards> job_pools_;
  Admission admission_;
  Event drained_;  ///< Made ahead, so that stopping needs no memory.
  ScratchPool staging_;
  ScratchPool snapshots_;
  std::deque<Lane> lanes_;
  std::deque<Crew> crews_;  ///< The host's first.
  std::vector<Crew*> crew_of_;
  std::vector<Counter> run_at_once_;  ///< By channel, then by shard.
};

}  // namespace ferry::runtime
