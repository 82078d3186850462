#include "runtime/scheduler/lane.h"

#include <algorithm>
#include <array>
#include <mutex>

#include "ferry/channel/failure.h"

namespace ferry::runtime {
namespace {

/// What a channel has accepted can no longer be overtaken or cancelled, so batches stop here.
constexpr std::int64_t kBatchBytes = std::int64_t{64} << 20;

/// So many tasks fit in a batch, and can finish in one call, whatever becomes of the heap.
constexpr std::size_t kAssuredTasks = 64;

/// Many workers would otherwise take a flood of requests one by one, each from its submitter's
/// cache.
constexpr std::chrono::microseconds kBetweenConcurrentFeeds{8};

/// Says whether there is room for `count` tasks.
bool try_reserve(std::vector<Task*>& tasks, std::size_t count) noexcept {
  try {
    if (count > tasks.capacity()) tasks.reserve(std::max(count, 2 * tasks.capacity()));
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

void tell_owners(Chain<Work>& works) {
  for (Work* work = works.front(); work != nullptr; work = work->next) prefetch_owner(work);
  for (Work* work = works.front(); work != nullptr; work = work->next) {
    work->owner->before_work_done(*work);
  }
  while (!works.empty()) {
    Work* work = works.pop();
    work->owner->on_work_done(*work);
  }
}

}  // namespace

Lane::Lane(std::unique_ptr<Channel> channel)
    : channel_(std::move(channel)), info_(channel_->info()) {
  batch_.reserve(kAssuredTasks);
  finished_.reserve(kAssuredTasks);
}

bool Lane::pass_straight_on(Work& work) {
  if (busy() || closed_.load() || work.cancelled->load() || work.span != nullptr ||
      channel_->room(work.priority > 0) == 0) {
    return false;
  }
  held_.fetch_add(1);
  try {
    channel_->accept(std::array<Task*, 1>{&work}, work.priority > 0);
    return true;
  } catch (...) {
    held_.fetch_sub(1);
    return false;
  }
}

bool Lane::is_feed_due() const {
  return !info_.concurrent || queued_.load() != 0 ||
         (!inbox_.empty() &&
          Clock::now() - fed_at_.load(std::memory_order_relaxed) >= kBetweenConcurrentFeeds);
}

void Lane::post(Work& work) {
  if (info_.concurrent && pass_straight_on(work)) return;
  const bool start_here = work.priority > 0 || (info_.concurrent ? !busy() : idle_.load());
  const bool plain = !work.ordered && work.priority == 0;
  plain ? inbox_.add(work) : inbox_.add_in_order(work);
  if (!start_here) return;
  if (const std::unique_lock guard(lock_, std::try_to_lock); guard) feed();
}

void Lane::feed() noexcept {
  if (!inbox_.empty()) {
    held_.fetch_add(1);  // Keeps `busy` true while the work is counted.
    std::size_t count = 0;
    inbox_.drain([&](std::span<Work* const> works) {
      enqueue(works);
      count += works.size();
    });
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

void Lane::enqueue(std::span<Work* const> works) {
  try {
    queues_[works.front()->priority].push(works);
  } catch (const std::bad_alloc&) {
    for (Work* work : works) turn_down(*work);
  }
}

void Lane::turn_down(Work& work) {
  work.fate = Work::Fate::refused;
  work.status = current_failure();
  set_back();
  dropped_.push(&work);
}

bool Lane::make_room_in_batch() {
  const std::size_t count = batch_.size() + 1;
  return try_reserve(batch_, count) &&
         (info_.concurrent || try_reserve(finished_, with_channel_ + count));
}

void Lane::hand_over(WorkQueue& queue, bool urgent) {
  if (queue.empty()) return;
  const bool closed = closed_.load(std::memory_order_relaxed);
  const std::size_t room = channel_->room(urgent);
  for (std::int64_t bytes = 0; !queue.empty();) {
    Work* work = &queue.front();
    if ((closed && !work->survives_shutdown) || work->cancelled->load(std::memory_order_relaxed)) {
      work->fate = Work::Fate::cancelled;
      set_back();
    } else if (work->ordered && work->setbacks != setbacks()) {
      work->fate = Work::Fate::overtaken;
    } else if (batch_.size() < room && bytes < kBatchBytes && make_room_in_batch()) {
      bytes += work->step->bytes;
      if (work->span != nullptr) work->span->started = Clock::now();
    } else {
      break;
    }
    queue.pop();
    work->fate == Work::Fate::ran ? batch_.push_back(work) : dropped_.push(work);
  }
  if (batch_.empty()) return;
  try {
    channel_->accept(batch_, urgent);
    queued_.store(queued_.load(std::memory_order_relaxed) - batch_.size(),
                  std::memory_order_relaxed);
    if (!info_.concurrent) with_channel_ += batch_.size();
  } catch (...) {
    for (Task* task : batch_) turn_down(*static_cast<Work*>(task));
  }
  batch_.clear();
}

void Lane::note_failure(Work& work) {
  set_back();
  // The channel skipped it, but what failed may have nothing to do with it.
  if (work.ordered && work.status.code() == Code::cancelled) {
    work.status = {};
    work.fate = Work::Fate::overtaken;
  }
}

Activity Lane::collect(std::vector<Task*>& finished, Done& done) {
  const Activity activity = channel_->progress(finished);
  std::ranges::for_each(finished, prefetch);
  for (Task* task : finished) {
    Work& work = *static_cast<Work*>(task);
    if (work.span != nullptr) work.span->ended = Clock::now();
    if (!info_.concurrent && !work.status.ok()) note_failure(work);
    done.add(work);
  }
  finished.clear();
  return activity;
}

Activity Lane::collect_concurrently(Done& done) {
  if (std::vector<Task*> own; try_reserve(own, kAssuredTasks)) return collect(own, done);
  const std::lock_guard guard(lock_);
  return collect(finished_, done);
}

Activity Lane::drive() {
  if (!busy()) return Activity::idle;
  Done done;
  Activity activity = Activity::idle;
  if (is_feed_due()) {
    if (const std::unique_lock guard(lock_, std::try_to_lock); guard) {
      if (info_.concurrent) fed_at_.store(Clock::now(), std::memory_order_relaxed);
      if (!info_.concurrent) activity = collect(finished_, done);
      const std::size_t returned = done.count;
      with_channel_ -= returned;
      feed();
      while (!dropped_.empty()) done.add(*dropped_.pop());
      queued_.store(queued_.load(std::memory_order_relaxed) - (done.count - returned));
      if (done.count == held_.load()) idle_.store(true, std::memory_order_relaxed);
    }
  }
  if (!info_.concurrent || !inbox_.empty() || queued_.load() != 0) {
    activity = std::max(activity, Activity::waiting);
  }
  if (info_.concurrent) activity = std::max(activity, collect_concurrently(done));
  if (done.count == 0) return activity;

  held_.fetch_sub(done.count);
  tell_owners(done.works);
  return std::max(activity, Activity::worked);
}

}  // namespace ferry::runtime
