#include "harness/support/team.h"

#include <sched.h>

#include <algorithm>
#include <atomic>

namespace ferry::harness {

std::vector<int> allowed_cpus() {
  cpu_set_t set;
  if (sched_getaffinity(0, sizeof set, &set) != 0) return {sched_getcpu()};
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  }
  return cpus;
}

void pin_to(int cpu) {
  cpu_set_t set;
  CPU_ZERO(&set);
  CPU_SET(cpu, &set);
  sched_setaffinity(0, sizeof set, &set);
}

Team::Team() {
  for (const int cpu : allowed_cpus()) {
    threads_.emplace_back([this, cpu, member = threads_.size()] {
      pin_to(cpu);
      serve(member);
    });
  }
}

Team::~Team() {
  const std::lock_guard lock(mutex_);
  job_ = nullptr;
  ++round_;
  started_.notify_all();
}

void Team::run(const std::function<void(std::size_t)>& job) {
  std::unique_lock lock(mutex_);
  job_ = &job;
  working_ = size();
  ++round_;
  started_.notify_all();
  finished_.wait(lock, [&] { return working_ == 0; });
}

void Team::share(std::int64_t count, std::int64_t grain,
                 const std::function<void(std::int64_t, std::int64_t)>& job) {
  if (count <= grain) return job(0, count);
  std::atomic<std::int64_t> next = 0;
  run([&](std::size_t /*member*/) {
    for (std::int64_t begin = 0; (begin = next.fetch_add(grain)) < count;) {
      job(begin, std::min(begin + grain, count));
    }
  });
}

void Team::serve(std::size_t member) {
  std::unique_lock lock(mutex_);
  for (std::uint64_t seen = 0;; ++seen) {
    started_.wait(lock, [&] { return round_ != seen; });
    if (job_ == nullptr) return;
    lock.unlock();
    (*job_)(member);
    lock.lock();
    if (--working_ == 0) finished_.notify_one();
  }
}

}  // namespace ferry::harness
