#include "channels/hip/watcher.h"

#include <pthread.h>

#include <algorithm>
#include <optional>
#include <system_error>

#include "channels/hip/locality.h"

namespace ferry::hip {
namespace {

/// A call may run the user's callbacks, which may wait for a later call, so another thread takes
/// over the polling meanwhile.
constexpr std::size_t kMostThreads = 8;
/// After news it polls without a break for this long. Then it naps for a part of the time since.
constexpr std::chrono::microseconds kPollWithoutNaps{100};
constexpr int kNapsPerAge = 16;
constexpr std::chrono::milliseconds kLongestNap{4};

/// Nothing while the event's work is under way. Otherwise it destroys the event.
std::optional<Status> outcome_of(Device& device, OwnedEvent& event) {
  std::optional<Status> outcome;
  device.release([&] {
    const hipError_t result = hipEventQuery(event.get());
    forget_error();
    if (result == hipErrorNotReady) return;
    outcome =
        result == hipSuccess ? Status() : error_of(result, "finish the caller's stream").status();
    event.reset();
  });
  return outcome;
}

}  // namespace

void Watcher::watch(Device& device, hipStream_t stream, Streams::Reached reached) {
  OwnedEvent event = make_event();
  check(hipEventRecord(event.get(), stream), "record an event on the caller's stream");
  const Lock lock(mutex_);
  if (stopped_) return;
  watches_[{&device, stream}].push_back({std::move(event), std::move(reached)});
  announce();
}

void Watcher::post(std::function<void()> chore) {
  const Lock lock(mutex_);
  if (stopped_) return;
  due_.push_back(std::move(chore));
  announce();
}

void Watcher::announce() {
  // Under the lock, which keeps the engine from ending meanwhile.
  if (context_.options->wake) return context_.options->wake();
  last_news_ = Clock::now();
  summon();
}

void Watcher::summon() {
  if (polling_) return news_.notify_one();
  if (idle_ > 0) return vacancy_.notify_one();
  if (threads_.size() == kMostThreads) return;
  try {
    threads_.emplace_back([self = shared_from_this()] { self->work(); });
    ++idle_;
    pthread_setname_np(threads_.back().native_handle(), "ferry-streams");
    bind_to_engine_cpus(context_, threads_.back());
  } catch (const std::system_error&) {
    return;  // A thread that is in a call now comes back, and the next watch tries again.
  }
}

void Watcher::work() {
  for (Lock lock(mutex_);; ++idle_) {
    vacancy_.wait(lock, [&] { return stopped_ || (!polling_ && (has_work() || alert())); });
    if (stopped_) return;
    --idle_;
    polling_ = true;
    Call call = await_due(lock);
    polling_ = false;
    if (!call) continue;
    if (has_work()) summon();
    lock.unlock();
    std::exchange(call, nullptr)();
    lock.lock();
  }
}

bool Watcher::alert() const { return Clock::now() - last_news_ < kPollWithoutNaps; }

Watcher::Call Watcher::await_due(Lock& lock) {
  while (!stopped_) {
    if (Call call = take_due()) return call;
    if (alert()) {
      lock.unlock();
      std::this_thread::yield();
      lock.lock();
    } else if (has_work()) {
      const Clock::duration age = Clock::now() - last_news_;
      news_.wait_for(lock, std::min<Clock::duration>(age / kNapsPerAge, kLongestNap));
    } else {
      break;
    }
  }
  return {};
}

bool Watcher::progress() {
  Lock lock(mutex_);
  if (!context_.options->wake || !has_work()) return false;
  const Call call = take_due();
  lock.unlock();
  if (call) call();
  return true;
}

Watcher::Call Watcher::take_due() {
  if (due_.empty()) poll();
  if (due_.empty()) return {};
  Call call = std::move(due_.front());
  due_.pop_front();
  last_news_ = Clock::now();
  return call;
}

void Watcher::poll() {
  for (auto entry = watches_.begin(); entry != watches_.end();) {
    std::deque<Watch>& queue = entry->second;
    if (std::optional<Status> outcome = outcome_of(*entry->first.first, queue.front().event)) {
      due_.emplace_back([reached = std::move(queue.front().reached), status = *std::move(outcome)] {
        reached(status);
      });
      queue.pop_front();
    }
    entry = queue.empty() ? watches_.erase(entry) : std::next(entry);
  }
}

void Watcher::cancel() {
  Lock lock(mutex_);
  stopped_ = true;
  // Destroying a call may run callbacks, so these go after the lock.
  Watches watches = std::exchange(watches_, {});
  const std::deque<Call> due = std::exchange(due_, {});
  lock.unlock();
  news_.notify_all();
  vacancy_.notify_all();
  for (auto& entry : watches) {
    entry.first.first->release([&] {
      for (Watch& watch : entry.second) watch.event.reset();
    });
  }
}

void Watcher::join() {
  for (std::thread& thread : std::exchange(threads_, {})) {
    thread.get_id() == std::this_thread::get_id() ? thread.detach() : thread.join();
  }
}

}  // namespace ferry::hip
