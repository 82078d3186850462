#pragma once

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "ferry/channel/workers.h"
#include "runtime/events/event_state.h"
#include "runtime/machine/topology.h"
#include "runtime/scheduler/lane.h"

namespace ferry::runtime {

/// The threads that drive some lanes. They poll briefly when work runs out, and then sleep.
class Crew final : private Workers {
  struct Worker;

 public:
  /// While it lives, the calling thread stands in for the worker of its core, who keeps out of its
  /// way. Three threads on two cores would leave one of them asleep in the middle of a share.
  class Guest {
   public:
    /// A worker of any engine is no guest, unless it is `of_a_device` of this one.
    explicit Guest(Crew& crew, bool of_a_device = false);
    ~Guest();
    Guest(const Guest&) = delete;
    Guest& operator=(const Guest&) = delete;

    bool has_moved() const { return host_ != crew_.worker_of_this_core(); }

   private:
    Crew& crew_;
    Worker* host_;
  };

  /// One worker for each place.
  Crew(std::vector<Lane*> lanes, std::span<const Cpus> places);

  /// Starts the workers that are missing, unless the crew has stopped. Each holds `employer` until
  /// it ends. Throws `Error` if the system refuses a thread, and may then be called again.
  void start(const Topology& topology, const std::shared_ptr<Helpable>& employer);
  /// Before `start`: while this device's worker polls, it is a guest of the host's crew, though it
  /// does none of that crew's work. On a shared core it would wait for whole time slices.
  void borrow_core_from(Crew& host) { lender_ = &host; }
  /// In place of `start`: the embedder's threads do the work, and `wake` calls for one.
  void lend_to(const std::function<void()>& wake) { embedder_ = &wake; }
  /// Drives once for such a thread, and says whether to go on. If not, new work calls for one.
  bool take_turn();
  /// Ends the workers. One of them may be the caller.
  void stop();

  std::size_t size() const { return workers_.size(); }
  Cpus cpus() const;
  /// See `ChannelInfo::blocks`.
  bool blocks() const { return lanes_[0]->info().blocks; }
  /// Not while the worker is in a callback, which may be what is waiting.
  bool is_left_to_its_worker() const {
    return blocks() && embedder_ == nullptr && in_callbacks_.load() == 0;
  }
  /// Drives each lane once, and calls for help if there is work to spare. Needs an `Agenda`.
  Activity drive();
  /// Sees to it that `wanted` threads look at the lanes, if there are that many. The caller's core
  /// counts as one of several, since a thread that submits often waits next.
  void wake(std::size_t wanted);

 private:
  struct alignas(kCacheLine) Worker {
    std::atomic<std::uint32_t> asleep = 0;
    std::atomic<int> guests = 0;
    /// Not while it is in a callback, or has been roused but has yet to get its core.
    std::atomic<bool> polls = false;
    std::size_t place = 0;
    Cpus cpus;
    std::thread thread;
  };

  bool are_lent() const override { return embedder_ != nullptr; }
  std::size_t place() const override;
  std::size_t awake_after(std::size_t place, std::size_t most) const override;
  void call(std::size_t count) override;

  void work(Worker& self);
  Activity poll_host(const Worker& self);
  Activity poll_device(std::uint32_t& polls_seen);
  void sleep(Worker& self);
  void run_callbacks(Worker& self);
  /// Wakes whoever is asleep, but for the spared worker.
  void call_for_help();
  /// Wakes some of the workers that are wanted, who then wake the others.
  void recruit(int most);
  bool rouse(Worker& worker);
  Worker* worker_of_this_core() const;
  bool busy() const;
  /// The count dips below 0 if a worker sleeps again before its waker has counted it.
  std::size_t alert() const { return std::max<std::ptrdiff_t>(alert_.load(), 0); }

  std::vector<Lane*> lanes_;
  std::vector<Teamwork*> teamwork_;
  bool serves_device_;
  std::deque<Worker> workers_;
  std::vector<Worker*> worker_by_cpu_;
  Crew* lender_ = nullptr;
  const std::function<void()>* embedder_ = nullptr;
  std::atomic<bool> embedder_away_ = true;
  std::mutex starting_;
  std::atomic<bool> stopping_ = false;
  /// Workers that are neither asleep nor in a callback.
  alignas(kCacheLine) std::atomic<std::ptrdiff_t> alert_ = 0;
  std::atomic<std::size_t> in_callbacks_ = 0;
  std::atomic<std::size_t> wanted_ = 0;
  /// Recruiting starts after this place.
  std::atomic<std::size_t> caller_ = 0;
  /// The worker on the core of the last thread to submit, which often waits next or submits more.
  std::atomic<const Worker*> spared_ = nullptr;
  /// Changes whenever some thread polls a busy device.
  alignas(kCacheLine) std::atomic<std::uint32_t> polls_ = 0;
};

}  // namespace ferry::runtime
