#include "channels/host/share_queue.h"

#include <sched.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "kernels/host/block.h"

namespace ferry::host {
namespace {

using Clock = std::chrono::steady_clock;

std::size_t level_of(bool urgent) { return urgent ? 0 : 1; }

}  // namespace

std::int64_t ShareQueue::ready(bool urgent) const { return ready_[level_of(urgent)]; }

void ShareQueue::open(std::span<const std::shared_ptr<Job>> jobs, Place place) {
  std::list<Entry> entries;
  std::int64_t all_lanes = 0;
  for (const std::shared_ptr<Job>& job : jobs) {
    const std::int64_t lanes = job->work->phase().lanes;
    job->open_lanes.store(lanes, std::memory_order_relaxed);
    all_lanes += lanes;
    const std::int64_t parts = std::min(lanes, workers_);
    for (std::int64_t part = 0; part < parts; ++part) {
      entries.push_back(
          {.job = job, .lanes = Portion{part, part + 1, parts}.of(lanes), .home = part});
    }
  }
  const std::size_t level = level_of(jobs.front()->urgent);
  const std::lock_guard guard(lock_);
  std::list<Entry>& queue = queues_[level];
  queue.splice(place == Place::first ? queue.begin() : queue.end(), entries);
  ready_[level] += all_lanes;
}

void ShareQueue::resume(const Share& share) {
  const std::size_t level = level_of(share.job->urgent);
  std::list<Entry> entry;
  entry.push_back({.job = share.job,
                   .lanes = {share.lane, share.lane + 1},
                   .round = share.round,
                   .holder = std::this_thread::get_id(),
                   .held_until = Clock::now() + std::chrono::nanoseconds(kTuning.lane_hold_ns)});
  const std::lock_guard guard(lock_);
  queues_[level].splice(queues_[level].begin(), entry);
  ++ready_[level];
}

std::optional<Share> ShareQueue::claim() {
  if (empty()) return {};
  const std::int64_t home = std::max(sched_getcpu(), 0) % workers_;
  const auto is_free = [](const Entry& entry) {
    return entry.round == 0 || entry.holder == std::this_thread::get_id() ||
           Clock::now() >= entry.held_until;
  };

  const std::lock_guard guard(lock_);
  for (std::size_t level = 0; level < queues_.size(); ++level) {
    std::list<Entry>& queue = queues_[level];
    const auto first = std::ranges::find_if(queue, is_free);
    if (first == queue.end()) continue;
    auto chosen = first;
    for (auto part = first; part != queue.end() && part->job == first->job; ++part) {
      if (part->round == 0 && first->round == 0 && part->home == home) chosen = part;
    }
    // Another core's part is taken from its far end, out of its owner's way.
    const std::int64_t lane = chosen->home == home ? chosen->lanes.begin++ : --chosen->lanes.end;
    Share share{chosen->job, lane, chosen->round};
    if (chosen->lanes.begin == chosen->lanes.end) queue.erase(chosen);
    --ready_[level];
    return share;
  }
  return {};
}

}  // namespace ferry::host
