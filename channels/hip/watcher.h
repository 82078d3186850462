#pragma once

#include <chrono>
#include <condition_variable>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "channels/hip/device.h"
#include "ferry/channel/plugin.h"
#include "ferry/streams.h"

namespace ferry::hip {

/// Tells when the caller's streams have got somewhere, on threads that it starts when first needed,
/// or from `progress` in an engine without threads.
///
/// It polls events. A host function would hold up the caller's stream (by 140 us on an H100), is
/// skipped after a device error, and may not call HIP.
class Watcher : public std::enable_shared_from_this<Watcher> {
 public:
  explicit Watcher(const PluginContext& context) : context_(context) {}

  /// Calls `reached` after the work that is on `stream` now. The device must be current.
  void watch(Device& device, hipStream_t stream, Streams::Reached reached);
  /// Runs `chore`, which does not throw, in the background.
  void post(Streams::Reached chore);
  /// Makes one call that is due, and says whether more may follow.
  bool progress();
  /// Drops the calls that are left, and takes no more.
  void cancel();
  /// After `cancel`, waits for the threads to end. One of them may be the caller.
  void join();

 private:
  using Clock = std::chrono::steady_clock;
  using Lock = std::unique_lock<std::mutex>;

  struct Watch {
    OwnedEvent event;
    Streams::Reached reached;
    hipError_t result = hipSuccess;
  };
  /// A list, so that the threads that poll move watches along without allocating.
  using Calls = std::list<Watch>;
  /// A stream's watches end in order, so only the first of each is polled.
  using Watches = std::map<std::pair<Device*, hipStream_t>, Calls>;

  bool has_work() const { return !watches_.empty() || !due_.empty(); }
  /// Throws if no thread can be had.
  void announce();
  /// Sees to it that some thread polls.
  void summon();
  void work();
  /// Whether the last news is so recent that more is likely.
  bool alert() const;
  /// Empty if there is nothing to wait for.
  Calls await_due(Lock& lock);
  /// One call, or none.
  Calls take_due();
  void poll();
  /// Makes the calls, and destroys them.
  static void make(Calls calls);

  PluginContext context_;
  std::mutex mutex_;
  std::condition_variable news_;     ///< For the thread that polls.
  std::condition_variable vacancy_;  ///< For the idle ones.
  Watches watches_;
  Calls due_;
  Clock::time_point last_news_;
  std::vector<std::thread> threads_;
  std::size_t idle_ = 0;
  bool polling_ = false;
  bool stopped_ = false;
};

}  // namespace ferry::hip
