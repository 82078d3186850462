#include "channels/hip/watcher.h"

#include <pthread.h>

#include <algorithm>
#include <string>

#include "channels/hip/locality.h"
#include "ferry/channel/failure.h"

namespace ferry::hip {
namespace {

/// A call may run the user's callbacks, which may wait for a later call, so another thread takes
/// over the polling meanwhile.
constexpr std::size_t kMostThreads = 8;
/// After news it polls without a break for this long. Then it naps for a part of the time since.
constexpr std::chrono::microseconds kPollWithoutNaps{100};
constexpr int kNapsPerAge = 16;
constexpr std::chrono::milliseconds kLongestNap{4};

/// Destroys the event unless its work is under way.
hipError_t outcome_of(Device& device, OwnedEvent& event) {
  hipError_t result = hipErrorNotReady;
  device.within([&] {
    result = hipEventQuery(event.get());
    forget_error();
    if (result != hipErrorNotReady) event.reset();
  });
  return result;
}

Status status_of(hipError_t result) noexcept {
  try {
    check(result, "finish the caller's stream");
    return {};
  } catch (...) {
    return current_failure();
  }
}

}  // namespace

void Watcher::watch(Device& device, hipStream_t stream, Streams::Reached reached) {
  Calls one;
  one.push_back({make_event(), std::move(reached)});
  check(hipEventRecord(one.front().event.get(), stream), "record an event on the caller's stream");
  const Lock lock(mutex_);
  if (stopped_) return;
  announce();
  Calls& queue = watches_[{&device, stream}];
  queue.splice(queue.end(), one);
}

void Watcher::post(Streams::Reached chore) {
  const Lock lock(mutex_);
  if (stopped_) return;
  announce();
  due_.push_back({nullptr, std::move(chore)});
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
  } catch (const std::exception& error) {
    if (!threads_.empty()) return;  // One that is in a call now comes back.
    throw Error(Code::out_of_memory, std::string("cannot start a thread: ") + error.what());
  }
}

void Watcher::work() {
  for (Lock lock(mutex_);; ++idle_) {
    vacancy_.wait(lock, [&] { return stopped_ || (!polling_ && (has_work() || alert())); });
    if (stopped_) return;
    --idle_;
    polling_ = true;
    Calls call = await_due(lock);
    polling_ = false;
    if (call.empty()) continue;
    if (has_work()) summon();
    lock.unlock();
    make(std::move(call));
    lock.lock();
  }
}

bool Watcher::alert() const { return Clock::now() - last_news_ < kPollWithoutNaps; }

Watcher::Calls Watcher::await_due(Lock& lock) {
  while (!stopped_) {
    if (Calls call = take_due(); !call.empty()) return call;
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
  Calls call = take_due();
  lock.unlock();
  make(std::move(call));
  return true;
}

Watcher::Calls Watcher::take_due() {
  if (due_.empty()) poll();
  Calls one;
  if (due_.empty()) return one;
  one.splice(one.end(), due_, due_.begin());
  last_news_ = Clock::now();
  return one;
}

void Watcher::make(Calls calls) {
  for (const Watch& watch : calls) watch.reached(status_of(watch.result));
}

void Watcher::poll() {
  for (auto entry = watches_.begin(); entry != watches_.end();) {
    Calls& queue = entry->second;
    queue.front().result = outcome_of(*entry->first.first, queue.front().event);
    if (queue.front().result != hipErrorNotReady) due_.splice(due_.end(), queue, queue.begin());
    entry = queue.empty() ? watches_.erase(entry) : std::next(entry);
  }
}

void Watcher::cancel() {
  Lock lock(mutex_);
  stopped_ = true;
  // Destroying a call may run callbacks, so these go after the lock.
  Watches watches = std::exchange(watches_, {});
  const Calls due = std::exchange(due_, {});
  lock.unlock();
  news_.notify_all();
  vacancy_.notify_all();
  for (auto& entry : watches) {
    entry.first.first->within([&] {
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
