#include "runtime/scheduler/lane.h"

#include <algorithm>
#include <mutex>

#include "runtime/scheduler/prefetch.h"

namespace ferry::runtime {
namespace {

/// What a channel has accepted can no longer be overtaken or cancelled, so batches stop here.
constexpr std::int64_t kBatchBytes = std::int64_t{64} << 20;

void tell_owners(std::span<Task* const> tasks) {
  // Work lies in the middle of its owner, which another core wrote.
  constexpr std::size_t kReach = 256;
  for (Task* task : tasks) {
    const auto middle = reinterpret_cast<std::uintptr_t>(task);
    prefetch_to_write(reinterpret_cast<void*>(middle - kReach), 2 * kReach);
  }
  for (Task* task : tasks) {
    Work& work = *static_cast<Work*>(task);
    work.owner->before_work_done(work);
  }
  for (Task* task : tasks) {
    Work& work = *static_cast<Work*>(task);
    work.owner->on_work_done(work);
  }
}

}  // namespace

Lane::Lane(std::unique_ptr<Channel> channel)
    : channel_(std::move(channel)), info_(channel_->info()) {}

void Lane::post(Work& work) {
  const bool start_here = work.priority > 0 || info_.concurrent || idle_.load();
  work.next = inbox_.load(std::memory_order_relaxed);
  while (!inbox_.compare_exchange_weak(work.next, &work)) {
  }
  if (!start_here) return;
  if (const std::unique_lock guard(lock_, std::try_to_lock); guard) feed();
}

void Lane::feed() {
  if (inbox_.load() != nullptr) {
    held_.fetch_add(1);  // Keeps `busy` true while the work is counted.
    std::size_t count = 0;
    for (Work* work = Chain<Work>::reversed(inbox_.exchange(nullptr)); work != nullptr; ++count) {
      Work* arrived = std::exchange(work, work->next);
      queues_[arrived->priority].push(arrived);
    }
    held_.fetch_add(count - 1);
    queued_.store(queued_.load(std::memory_order_relaxed) + count, std::memory_order_relaxed);
    if (idle_.load(std::memory_order_relaxed)) idle_.store(false, std::memory_order_relaxed);
  }
  for (auto queue = queues_.begin(); queue != queues_.end();) {
    hand_over(queue->second, queue->first > 0);
    if (!queue->second.empty()) break;
    queue = queue->first != 0 ? queues_.erase(queue) : std::next(queue);
  }
}

void Lane::hand_over(Chain<Work>& queue, bool urgent) {
  if (queue.empty()) return;
  const bool closed = closed_.load(std::memory_order_relaxed);
  const std::size_t room = closed ? SIZE_MAX : channel_->room(urgent);
  for (std::int64_t bytes = 0; !queue.empty() && batch_.size() < room && bytes < kBatchBytes;) {
    Work* work = queue.pop();
    if ((closed && !work->survives_shutdown) || work->cancelled->load(std::memory_order_relaxed)) {
      work->fate = Work::Fate::cancelled;
      set_back();
    } else if (work->ordered && work->setbacks != setbacks()) {
      work->fate = Work::Fate::overtaken;
    } else {
      bytes += work->step->bytes;
      if (work->started != nullptr) *work->started = Clock::now();
    }
    (work->fate == Work::Fate::ran ? batch_ : dropped_).push_back(work);
  }
  if (batch_.empty()) return;
  queued_.store(queued_.load(std::memory_order_relaxed) - batch_.size(), std::memory_order_relaxed);
  channel_->accept(batch_, urgent);
  batch_.clear();
}

void Lane::note_failures(std::span<Task* const> finished) {
  for (Task* task : finished) {
    if (task->status.ok()) continue;
    set_back();
    // The channel skipped it, but what failed may have nothing to do with it.
    if (task->ordered && task->status.code() == Code::cancelled) {
      task->status = {};
      static_cast<Work*>(task)->fate = Work::Fate::overtaken;
    }
  }
}

Activity Lane::drive() {
  if (!busy()) return Activity::idle;
  std::vector<Task*> finished;
  Activity activity = Activity::idle;
  if (!info_.concurrent || inbox_.load() != nullptr || queued_.load() != 0) {
    if (const std::unique_lock guard(lock_, std::try_to_lock); guard) {
      if (!info_.concurrent) {
        activity = channel_->progress(finished);
        note_failures(finished);
      }
      feed();
      queued_.store(queued_.load(std::memory_order_relaxed) - dropped_.size());
      finished.insert(finished.end(), dropped_.begin(), dropped_.end());
      dropped_.clear();
      if (finished.size() == held_.load()) idle_.store(true, std::memory_order_relaxed);
    }
    activity = std::max(activity, Activity::waiting);
  }
  if (info_.concurrent) activity = std::max(activity, channel_->progress(finished));
  if (finished.empty()) return activity;

  held_.fetch_sub(finished.size());
  tell_owners(finished);
  return std::max(activity, Activity::worked);
}

}  // namespace ferry::runtime
