#include "adapters/realm/workers.h"

#include <sched.h>

#include <algorithm>
#include <vector>

namespace ferry::realm {
namespace {

/// Realm shows its workers only to classes derived from their pool.
struct Pool : Realm::BackgroundWorkManager {
  using BackgroundWorkManager::dedicated_workers;
};

constinit thread_local const Workers* this_threads_item = nullptr;

/// An engine cuts work for as many threads as it has cores. With no threads, any cores will do.
std::vector<unsigned> one_core_a_worker(const Realm::BackgroundWorkManager& pool) {
  const std::size_t workers = std::max<std::size_t>((pool.*&Pool::dedicated_workers).size(), 1);
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  std::vector<unsigned> cores;
  for (unsigned cpu = 0; cpu < CPU_SETSIZE && cores.size() < workers; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) cores.push_back(cpu);
  }
  return cores;
}

}  // namespace

Workers::Workers(Realm::BackgroundWorkManager& pool, EngineOptions options)
    : BackgroundWorkItem("ferry") {
  options.cores = one_core_a_worker(pool);
  options.wake = [this] { call_for_one(); };
  engine_.emplace(std::move(options));
  add_to_manager(&pool);
  // A call that came before there was a pool to tell would be lost.
  if (called_.load()) make_active();
}

Workers::~Workers() {
  called_.store(true);
  engine_.reset();
#ifdef DEBUG_REALM
  shutdown_work_item();
#endif
}

void Workers::defer(std::function<void()> job) {
  {
    const std::lock_guard lock(mutex_);
    jobs_.push_back(std::move(job));
    has_jobs_.store(true);
  }
  call_for_one();
}

bool Workers::include_this_thread() const { return this_threads_item == this; }

bool Workers::do_work(Realm::TimeLimit until) {
  called_.exchange(false);
  this_threads_item = this;
  bool more = false;
  do {
    if (const std::function<void()> job = next_job()) job();
    more = engine_->progress();
  } while (more && !until.is_expired());
  this_threads_item = nullptr;
  // After true, Realm calls again.
  return more && !called_.exchange(true);
}

void Workers::call_for_one() {
  if (!called_.exchange(true)) make_active();
}

std::function<void()> Workers::next_job() {
  if (!has_jobs_.load()) return {};
  const std::lock_guard lock(mutex_);
  if (jobs_.empty()) return {};
  std::function<void()> job = std::move(jobs_.front());
  jobs_.pop_front();
  jobs_.empty() ? has_jobs_.store(false) : call_for_one();
  return job;
}

}  // namespace ferry::realm
