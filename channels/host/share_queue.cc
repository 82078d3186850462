#include "channels/host/share_queue.h"

#include <sched.h>

#include <algorithm>
#include <mutex>

#include "kernels/host/block.h"

namespace ferry::host {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;

/// Lines that another core has just written come much sooner together than one after another.
void prefetch_object(const void* address, std::int64_t bytes) {
  prefetch(static_cast<const std::byte*>(address), bytes);
}

}  // namespace

void ShareQueue::Desk::show(Part* part) {
  first.store(part, kRelaxed);
  if (part != nullptr) held_until.store(part->held_until, kRelaxed);
  rank.store(part != nullptr ? part->job->rank : kNoRank, kRelaxed);
}

void ShareQueue::Desk::count(const Job& job, std::int64_t more) {
  std::atomic<std::int64_t>& total = shares[job.rank < kOrdinary ? 0 : 1];
  total.store(total.load(kRelaxed) + more, kRelaxed);
}

void ShareQueue::Desk::add(Part& part) {
  const std::lock_guard guard(lock);
  Part* head = first.load(kRelaxed);
  Part** link = &head;
  while (*link != nullptr && (*link)->job->rank < part.job->rank) link = &(*link)->next;
  part.next = std::exchange(*link, &part);
  count(*part.job, part.lanes.end - part.lanes.begin);
  show(head);
}

std::optional<Share> ShareQueue::Desk::take(bool own) {
  prefetch_object(displaced(first.load(kRelaxed), -2 * kLine), 4 * kLine);
  const std::lock_guard guard(lock);
  Part* const part = first.load(kRelaxed);
  if (part == nullptr) return {};
  const Job& job = *part->job;
  prefetch_object(job.work.get(), kLine);
  prefetch_object(job.task, sizeof(Task));
  prefetch_object(job.bases, 2 * sizeof(std::byte*));
  count(job, -1);
  Range& lanes = part->lanes;
  if (lanes.end - lanes.begin == 1) {
    show(part->next);
    return Share{part, lanes.begin, part->round};
  }
  // Another core's part is taken from its far end, out of its owner's way.
  return Share{part, own ? lanes.begin++ : --lanes.end, part->round};
}

std::size_t ShareQueue::own_desk() const { return std::max(sched_getcpu(), 0) % desks_.size(); }

std::int64_t ShareQueue::ready(bool urgent) const {
  std::int64_t total = 0;
  for (const Desk& desk : desks_) total += desk.shares[urgent ? 0 : 1].load(kRelaxed);
  return total;
}

bool ShareQueue::empty() const {
  return std::ranges::all_of(desks_, [](const Desk& desk) { return desk.rank.load() == kNoRank; });
}

void ShareQueue::prepare(Job& job) const {
  const auto [lanes, rounds] = job.work->phase();
  // A part comes back for each round, so it can then have only one lane.
  const std::int64_t parts = rounds > 1 ? lanes : std::min(lanes, std::ssize(desks_));
  // Its owner may look a moment later than the others do.
  const Clock::time_point held_until =
      parts > 1 ? Clock::now() + std::chrono::nanoseconds(kTuning.part_hold_ns)
                : Clock::time_point{};
  job.parts.clear();
  job.parts.reserve(parts);
  for (std::int64_t p = 0; p < parts; ++p) {
    job.parts.push_back(
        {.job = &job, .lanes = Portion{p, p + 1, parts}.of(lanes), .held_until = held_until});
  }
  job.rounds = rounds;
  job.open_lanes.store(lanes, kRelaxed);
}

void ShareQueue::open(Job& job) noexcept {
  // The job may be gone as soon as its last part is out.
  const std::span<Part> parts(job.parts.data(), job.parts.size());
  const std::size_t own = own_desk();
  const std::size_t first = parts.size() == desks_.size() ? 0 : own;
  // This core's part goes last, since the others have further to come.
  for (std::size_t k = 1; k <= parts.size(); ++k) {
    const std::size_t p = (own - first + k) % parts.size();
    desks_[(first + p) % desks_.size()].add(parts[p]);
  }
}

void ShareQueue::resume(const Share& share) noexcept {
  share.part->round = share.round + 1;
  share.part->held_until = Clock::now() + std::chrono::nanoseconds(kTuning.lane_hold_ns);
  desks_[own_desk()].add(*share.part);
}

std::optional<Share> ShareQueue::claim() noexcept {
  const std::size_t own = own_desk();
  std::size_t chosen = own;
  std::uint64_t lowest = desks_[own].rank.load();
  Clock::time_point now{};
  // Each core looks at its neighbours first, so that helpers spread out.
  for (std::size_t k = 1, d = own; k < desks_.size(); ++k) {
    d = d + 1 == desks_.size() ? 0 : d + 1;
    const std::uint64_t rank = desks_[d].rank.load();
    if (rank >= lowest) continue;
    if (now == Clock::time_point{}) now = Clock::now();
    if (now < desks_[d].held_until.load(kRelaxed)) continue;
    chosen = d;
    lowest = rank;
  }
  return lowest == kNoRank ? std::nullopt : desks_[chosen].take(chosen == own);
}

}  // namespace ferry::host
