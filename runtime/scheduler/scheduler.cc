#include "runtime/scheduler/scheduler.h"

#include <algorithm>
#include <optional>

#include "runtime/scheduler/patience.h"

namespace ferry::runtime {
namespace {

constexpr std::size_t kRetainedSnapshotBytes = std::size_t{256} << 20;
/// Less work than this is done before a further worker has woken up.
constexpr double kMicrosecondsWorthAWorker = 20;
/// After polling a device for this long, a waiting thread leaves it to the worker and sleeps.
constexpr std::chrono::milliseconds kLongestPoll{20};
/// With so few cores, a thread that has waited for this long stands in for a device's worker
/// too. One that only watched it poll would take a core from a thread with work to do.
constexpr std::size_t kFewCores = 2;
constexpr std::chrono::microseconds kLongWait{200};
/// The first transfer through a channel that blocks pays for starting these.
constexpr std::size_t kMostBlockingWorkers = 4;
/// With this many cores for each, devices' workers get cores to themselves while they poll.
constexpr std::size_t kCoresForADevice = 4;

bool shares_host_workers(const Lane& lane) { return lane.info().concurrent && !lane.info().blocks; }

/// Workers that could share a CPU are often woken on the same one, and stay there.
std::vector<Cpus> dealt_out(const Cpus& cpus, std::size_t most_workers) {
  std::vector<Cpus> places(std::min(most_workers, cpus.size()));
  for (std::size_t i = 0; i < cpus.size(); ++i) {
    places[i * places.size() / cpus.size()].push_back(cpus[i]);
  }
  return places;
}

bool is_polled_device(const Lane& lane) { return !lane.info().concurrent && !lane.info().blocks; }

bool is_busy_device(const Lane& lane) { return is_polled_device(lane) && lane.busy(); }

}  // namespace

Scheduler::Scheduler(std::shared_ptr<Machine> machine)
    : machine_(std::move(machine)),
      admission_(machine_->options().max_in_flight),
      staging_(*machine_, machine_->options().staging_bytes, machine_->options().staging_bytes),
      snapshots_(*machine_, machine_->options().snapshot_bytes, kRetainedSnapshotBytes) {
  std::ranges::generate(job_pools_, BlockPool::make);
  std::vector<Lane*> shared;
  for (std::unique_ptr<Channel>& channel : machine_->make_channels()) {
    Lane& lane = lanes_.emplace_back(std::move(channel));
    if (shares_host_workers(lane)) shared.push_back(&lane);
  }
  crews_.emplace_back(shared, machine_->worker_places());
  for (Lane& lane : lanes_) {
    if (!shares_host_workers(lane)) {
      const Cpus near =
          machine_->topology().near(lane.info().pci_address, machine_->worker_places());
      crews_.emplace_back(std::vector{&lane},
                          dealt_out(near, lane.info().concurrent ? kMostBlockingWorkers : 1));
    }
    crew_of_.push_back(shares_host_workers(lane) ? &crews_.front() : &crews_.back());
  }
  if (crews_.front().size() >= kCoresForADevice * std::ranges::count_if(lanes_, is_polled_device)) {
    for (std::size_t n = 0; n < lanes_.size(); ++n) {
      if (is_polled_device(lanes_[n])) crew_of_[n]->borrow_core_from(crews_.front());
    }
  }
  run_at_once_ = std::vector<Counter>(lanes_.size() * kShards);
}

void Scheduler::start() {
  drained_ = (new EventState(make_origin()))->adopt();
  if (!has_workers()) {
    for (Crew& crew : crews_) crew.lend_to(machine_->options().wake);
    return;
  }
  try {
    for (Crew& crew : crews_) {
      if (!crew.blocks()) crew.start(machine_->topology(), shared_from_this());
    }
  } catch (...) {
    stop();
    throw;
  }
}

void Scheduler::staff(const Plan& plan) {
  if (!has_workers()) return;
  const auto staff_leg = [&](const Leg& leg) {
    for (const Stage& stage : leg.stages) {
      for (const PlannedStep& planned : stage.steps) {
        Crew& crew = *crew_of_[planned.channel];
        if (crew.blocks()) crew.start(machine_->topology(), shared_from_this());
      }
    }
  };
  std::ranges::for_each(plan.legs, staff_leg);
  if (plan.diagnosis) staff_leg(*plan.diagnosis);
}

void Scheduler::stop() {
  for (Lane& lane : lanes_) lane.close();
  admission_.close(drained_);
  static_cast<void>(drained_.wait());
  for (Crew& crew : crews_) crew.stop();
  for (const auto& plugin : machine_->plugins()) plugin->stop();
}

std::shared_ptr<const Origin> Scheduler::make_origin() {
  return std::make_shared<const Origin>(Origin{
      weak_from_this(), machine_->options().on_unseen_failure, machine_->options().run_callback});
}

bool Scheduler::run_at_once(const PlannedStep& planned, Task& task) {
  Lane& lane = lanes_[planned.channel];
  if (!lane.channel().run_at_once(task)) return false;
  run_at_once_[planned.channel * kShards + this_threads_shard()].value.fetch_add(
      1, std::memory_order_relaxed);
  return true;
}

bool Scheduler::run_at_once(const PlannedStep& planned, Work& work) {
  const Clock::time_point before = work.span != nullptr ? Clock::now() : Clock::time_point();
  if (!run_at_once(planned, static_cast<Task&>(work))) {
    work.begun = std::exchange(work.status, {}).destination_unspecified();
    return false;
  }
  if (work.span != nullptr) {
    work.span->started = before;
    work.span->ended = Clock::now();
  }
  return true;
}

void Scheduler::post(const PlannedStep& planned, Work& work) {
  // Once the work is posted, its job may finish and take the plan with it.
  Crew& crew = *crew_of_[planned.channel];
  const double worth = planned.quote.busy_microseconds / kMicrosecondsWorthAWorker;
  const auto wanted =
      static_cast<std::size_t>(std::min(worth, 1.0) * static_cast<double>(crew.size()));
  lanes_[planned.channel].post(work);
  crew.wake(wanted);
}

std::uint64_t Scheduler::commands(std::size_t channel) const {
  std::uint64_t total = lanes_[channel].channel().commands();
  for (const Counter& counter : std::span(run_at_once_).subspan(channel * kShards, kShards)) {
    total += counter.value.load(std::memory_order_relaxed);
  }
  return total;
}

bool Scheduler::progress() {
  const Agenda agenda;
  // A guest that leaves a busy crew calls for a thread. With no workers that would be this one,
  // over and over, while another runs the last share.
  std::optional<Crew::Guest> guest;
  if (has_workers()) guest.emplace(crews_.front());
  bool more = false;
  for (Crew& crew : crews_) more |= crew.take_turn();
  return drive_plugins() || more;
}

bool Scheduler::drive_plugins() {
  bool more = false;
  for (const auto& plugin : machine_->plugins()) more |= plugin->progress();
  // A plugin may have completed an event, and this thread may sleep next.
  Agenda::run_internal();
  return more;
}

void Scheduler::help(const EventState& event, Clock::time_point deadline) {
  const Crew::Guest guest(crews_.front());
  const bool is_cramped = has_workers() && crews_.front().size() <= kFewCores;
  std::optional<Crew::Guest> stand_in;
  const bool keeps_free = has_workers() && !is_cramped && event.is_pressing();
  Patience patience;
  for (const auto start = patience.now(); !event.done() && !Agenda::owes_callbacks();) {
    if (is_cramped && !stand_in && patience.now() - start > kLongWait) {
      const auto lane = std::ranges::find_if(lanes_, is_busy_device);
      if (lane != lanes_.end()) stand_in.emplace(*crew_of_[lane - lanes_.begin()]);
    }
    if (patience.now() >= deadline || patience.idle_too_long() ||
        patience.fruitless_for() > kLongestPoll) {
      return;
    }
    Activity most = Activity::idle;
    for (Crew& crew : crews_) {
      // One share of the host's bulk takes longer than all of a pressing transfer to a device.
      if (keeps_free && &crew == &crews_.front() && patience.now() - start < kLongWait) {
        most = Activity::waiting;
        continue;
      }
      if (!crew.is_left_to_its_worker()) most = std::max(most, crew.drive());
    }
    if ((most == Activity::idle || !has_workers()) && drive_plugins()) {
      most = std::max(most, Activity::waiting);
    }
    patience.note(most);
  }
}

}  // namespace ferry::runtime
