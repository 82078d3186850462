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

void ShareQueue::open(const std::shared_ptr<Job>& job, Place place) {
  const std::int64_t lanes = job->work->phase().lanes;
  job->open_lanes.store(lanes, std::memory_order_relaxed);
  const std::int64_t parts = std::min(lanes, workers_);
  const std::size_t level = level_of(job->urgent);

  const std::lock_guard guard(lock_);
  std::deque<Entry>& queue = queues_[level];
  for (std::int64_t part = 0; part < parts; ++part) {
    Entry entry{.job = job, .lanes = Portion{part, part + 1, parts}.of(lanes), .home = part};
    place == Place::first ? queue.push_front(std::move(entry)) : queue.push_back(std::move(entry));
  }
  ready_[level] += lanes;
}

void ShareQueue::resume(Share share) {
  const std::size_t level = level_of(share.job->urgent);
  Entry entry{.job = std::move(share.job),
              .lanes = {share.lane, share.lane + 1},
              .round = share.round,
              .holder = std::this_thread::get_id(),
              .held_until = Clock::now() + std::chrono::nanoseconds(kTuning.lane_hold_ns)};
  const std::lock_guard guard(lock_);
  queues_[level].push_front(std::move(entry));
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
    std::deque<Entry>& queue = queues_[level];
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
