#include "runtime/scheduler/crew.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <optional>
#include <system_error>

#include "runtime/scheduler/patience.h"

namespace ferry::runtime {
namespace {

/// A worker that has polled a device for this long takes short naps between polls.
constexpr std::chrono::milliseconds kPollWithoutNaps{5};
constexpr std::chrono::microseconds kNap{20};
/// Each poll takes cache lines from submitting threads: without pauses, 4 KiB takes 1 us longer.
constexpr std::chrono::microseconds kBetweenDevicePolls{2};
/// While requests keep coming, a worker lets this many pauses pass, so that they share a launch.
constexpr int kMostPausesForABurst = 6;

/// Once there has been work to spare for this long, no core is kept for its submitter.
constexpr std::chrono::microseconds kSpareSubmittersCore{50};
/// A wake costs its sender a few microseconds, and takes ten times as long to arrive. So a thread
/// that has work to do sends one, and a worker that has just woken sends many.
constexpr int kWokenByCaller = 1;
constexpr int kWokenByWorker = 8;

/// Leaves the cache line with its readers if there is nothing new.
template <class Value>
void update(std::atomic<Value>& variable, std::type_identity_t<Value> value) {
  if (variable.load() != value) variable.store(value);
}

/// A time in which a worker does not poll.
class Absence {
 public:
  explicit Absence(std::atomic<bool>& polls) : polls_(polls) {
    polls_.store(false, std::memory_order_relaxed);
  }
  Absence(const Absence&) = delete;
  Absence& operator=(const Absence&) = delete;
  ~Absence() { polls_.store(true, std::memory_order_relaxed); }

 private:
  std::atomic<bool>& polls_;
};

}  // namespace

Crew::Guest::Guest(Crew& crew, bool of_a_device)
    : crew_(crew),
      host_(of_a_device || Helpable::employer() == nullptr ? crew.worker_of_this_core() : nullptr) {
  if (host_ != nullptr) host_->guests.fetch_add(1);
}

Crew::Guest::~Guest() {
  if (host_ != nullptr) host_->guests.fetch_sub(1);
  if (crew_.busy()) crew_.wake(1);
}

Crew::Crew(std::vector<Lane*> lanes, std::span<const Cpus> places)
    : lanes_(std::move(lanes)),
      serves_device_(lanes_.size() == 1 && !lanes_[0]->info().concurrent) {
  for (const Cpus& cpus : places) {
    Worker& worker = workers_.emplace_back();
    worker.place = workers_.size() - 1;
    worker.cpus = cpus;
    worker_by_cpu_.resize(std::max<std::size_t>(worker_by_cpu_.size(), std::ranges::max(cpus) + 1));
    for (const unsigned cpu : cpus) worker_by_cpu_[cpu] = &worker;
  }
  alert_ = std::ssize(workers_);
  for (Lane* lane : lanes_) {
    auto* const channel = dynamic_cast<Teamwork*>(&lane->channel());
    if (channel != nullptr && !serves_device_) teamwork_.emplace_back(channel)->meet(*this);
  }
}

void Crew::start(const Topology& topology, const std::shared_ptr<Helpable>& employer) {
  const std::lock_guard guard(starting_);
  for (Worker& worker : workers_) {
    if (stopping_.load() || worker.thread.joinable()) continue;
    try {
      worker.thread = std::thread([this, &worker, employer] {
        pthread_setname_np(pthread_self(), "ferry");
        Helpable::employer() = employer.get();
        work(worker);
      });
    } catch (const std::system_error& error) {
      throw Error(Code::out_of_memory, std::string("cannot start a worker: ") + error.what());
    }
    topology.bind(worker.thread, worker.cpus);
  }
}

void Crew::stop() {
  {
    const std::lock_guard guard(starting_);
    stopping_.store(true);
  }
  for (Worker& worker : workers_) rouse(worker);
  for (Worker& worker : workers_) {
    if (!worker.thread.joinable()) continue;
    worker.thread.get_id() == std::this_thread::get_id() ? worker.thread.detach()
                                                         : worker.thread.join();
  }
}

Cpus Crew::cpus() const {
  Cpus all;
  for (const Worker& worker : workers_)
    all.insert(all.end(), worker.cpus.begin(), worker.cpus.end());
  return all;
}

Activity Crew::drive() {
  Activity most = Activity::idle;
  for (Lane* lane : lanes_) most = std::max(most, lane->drive());
  if (serves_device_ && most != Activity::idle) {
    polls_.store(polls_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }
  if (most == Activity::spare) embedder_ != nullptr ? (*embedder_)() : call_for_help();
  Agenda::run_internal();
  return most;
}

bool Crew::take_turn() {
  if (drive() != Activity::idle) return true;
  embedder_away_.store(true);
  std::atomic_thread_fence(std::memory_order_seq_cst);
  return drive() != Activity::idle;
}

void Crew::wake(std::size_t wanted) {
  // Pairs with the fence in `sleep`: either this sees the sleeper, or the sleeper sees the work.
  // A device's lane shows its work in sequentially consistent atomics, which need no fence.
  if (!serves_device_) std::atomic_thread_fence(std::memory_order_seq_cst);
  if (embedder_ != nullptr) {
    if (embedder_away_.load() && embedder_away_.exchange(false)) (*embedder_)();
    return;
  }
  wanted = std::clamp<std::size_t>(wanted, 1, size());
  if (size() > 1 && Helpable::employer() == nullptr) {
    update(spared_, worker_of_this_core());
    if (wanted > 1) --wanted;
  }
  if (alert() >= wanted) return;
  caller_.store(place());
  wanted_.store(wanted);
  recruit(kWokenByCaller);
  if (alert() == 0) {
    wanted_.store(1);
    spared_.store(nullptr);
    recruit(1);
  }
}

std::size_t Crew::place() const {
  const Worker* const worker = worker_of_this_core();
  return worker != nullptr ? worker->place : static_cast<std::size_t>(sched_getcpu()) % size();
}

std::size_t Crew::awake_after(std::size_t place, std::size_t most) const {
  if (embedder_ != nullptr) return 0;
  std::size_t count = 0;
  for (; count < most; ++count) {
    place = place + 1 == size() ? 0 : place + 1;
    const Worker& worker = workers_[place];
    if (!worker.polls.load(std::memory_order_relaxed) ||
        worker.guests.load(std::memory_order_relaxed) != 0) {
      break;
    }
  }
  return count;
}

void Crew::call(std::size_t count) {
  if (embedder_ == nullptr) wake(count + 1);
}

void Crew::call_for_help() {
  const std::size_t wanted = size() - (spared_.load() != nullptr ? 1 : 0);
  if (alert() >= wanted) return;
  update(wanted_, wanted);
  recruit(kWokenByCaller);
}

void Crew::recruit(int most) {
  const std::size_t caller = caller_.load();
  for (std::size_t k = 1; k <= size() && most > 0 && alert() < wanted_.load(); ++k) {
    Worker& worker = workers_[(caller + k) % size()];
    if (&worker != spared_.load() && worker.guests.load() == 0 && rouse(worker)) --most;
  }
}

bool Crew::rouse(Worker& worker) {
  if (worker.asleep.load() == 0 || worker.asleep.exchange(0) == 0) return false;
  alert_.fetch_add(1);
  wake_sleepers(worker.asleep);
  return true;
}

Crew::Worker* Crew::worker_of_this_core() const {
  const auto cpu = static_cast<std::size_t>(sched_getcpu());
  return cpu < worker_by_cpu_.size() ? worker_by_cpu_[cpu] : nullptr;
}

bool Crew::busy() const { return std::ranges::any_of(lanes_, &Lane::busy); }

void Crew::work(Worker& self) {
  const Agenda agenda;
  sleep(self);
  std::uint32_t polls_seen = 0;
  std::optional<Guest> guest;
  for (Patience patience; !stopping_.load(std::memory_order_relaxed);) {
    if (lender_ != nullptr && (!guest || guest->has_moved())) guest.emplace(*lender_, true);
    const bool displaced = self.guests.load(std::memory_order_relaxed) != 0;
    if (!displaced) patience.note(serves_device_ ? poll_device(polls_seen) : poll_host(self));
    if (patience.overloaded_for() > kSpareSubmittersCore && spared_.load() != nullptr) {
      spared_.store(nullptr);
      call_for_help();
    }
    if (Agenda::owes_callbacks()) {
      guest.reset();
      run_callbacks(self);
    } else if (displaced || patience.idle_too_long()) {
      // Otherwise workers that wake slowly would call back those who found nothing, without end.
      if (!displaced) update(wanted_, 1);
      guest.reset();
      sleep(self);
      patience = {};
    } else if (patience.fruitless_for() > kPollWithoutNaps) {
      std::this_thread::sleep_for(kNap);
    }
  }
}

Activity Crew::poll_host(const Worker& self) {
  for (Teamwork* channel : teamwork_) {
    if (channel->assist(self.place)) return std::max(drive(), Activity::worked);
  }
  return drive();
}

Activity Crew::poll_device(std::uint32_t& polls_seen) {
  const void* newest = nullptr;
  for (int pauses = 0; pauses < kMostPausesForABurst; ++pauses) {
    for (const auto until = Clock::now() + kBetweenDevicePolls; Clock::now() < until;)
      detail::relax();
    const void* before = std::exchange(newest, lanes_[0]->newest());
    if (newest == nullptr || newest == before) break;
  }
  // A waiting thread that polls for itself sees its event sooner if it is left alone.
  const bool attended = polls_.load(std::memory_order_relaxed) != polls_seen;
  const Activity activity = attended ? Activity::waiting : drive();
  polls_seen = polls_.load(std::memory_order_relaxed);
  return activity;
}

void Crew::sleep(Worker& self) {
  const Absence absence(self.polls);
  self.asleep.store(1);
  alert_.fetch_sub(1);
  std::atomic_thread_fence(std::memory_order_seq_cst);
  // A guest drives the lanes for now, and calls `wake` when it leaves.
  if (stopping_.load() || (self.guests.load() == 0 && drive() != Activity::idle)) {
    if (self.asleep.exchange(0) != 0) alert_.fetch_add(1);
    return;
  }
  // A device's worker is a guest that drives nothing here.
  if (size() > 1 && self.guests.load() != 0 && busy()) wake(1);
  while (self.asleep.load() != 0) sleep_while(self.asleep, 1);
  recruit(kWokenByWorker);
}

void Crew::run_callbacks(Worker& self) {
  const Absence absence(self.polls);
  alert_.fetch_sub(1);
  if (busy()) wake(1);
  in_callbacks_.fetch_add(1);
  Agenda::run_all();
  in_callbacks_.fetch_sub(1);
  alert_.fetch_add(1);
}

}  // namespace ferry::runtime
