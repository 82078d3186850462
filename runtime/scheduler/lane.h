#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "ferry/channel/channel.h"
#include "ferry/detail/spin_lock.h"
#include "runtime/events/agenda.h"
#include "runtime/events/futex.h"
#include "runtime/trace/record.h"

namespace ferry::runtime {

inline constexpr std::size_t kCacheLine = 64;

/// A task on its way through a lane.
struct Work : Task {
  class Owner {
   public:
    /// Comes first for a whole batch. Reference counts that submitting threads also use are best
    /// dropped here, so that their cache lines change hands once a batch.
    virtual void before_work_done(Work& /*work*/) {}
    /// Called under an `Agenda`, and under no lock.
    virtual void on_work_done(Work& work) = 0;

   protected:
    ~Owner() = default;
  };

  enum class Fate : std::uint8_t {
    ran,
    cancelled,  ///< Taken out of the queue unrun.
    overtaken,  ///< Likewise: it was `ordered` behind work that may have failed.
    refused,    ///< Likewise: there was no memory to take it, and `status` says so.
  };

  Owner* owner = nullptr;
  const std::atomic<bool>* cancelled = nullptr;
  Work* next = nullptr;
  /// If set, it gets the times at which the channel takes the work and gives it back.
  Span* span = nullptr;
  /// For `ordered` work: `Lane::setbacks` before the work that it follows was posted.
  std::uint64_t setbacks = 0;
  int priority = 0;
  Fate fate = Fate::ran;
  /// For the steps of a longer plan: a transfer that has begun is not left half done.
  bool survives_shutdown = false;
};

/// The queue in front of one channel. It keeps work in order of priority, then of arrival, and
/// hands it over in batches as the channel has room.
class Lane {
 public:
  explicit Lane(std::unique_ptr<Channel> channel);

  Channel& channel() const { return *channel_; }
  const ChannelInfo& info() const { return info_; }
  /// How often work has failed or been dropped here, plus 1.
  std::uint64_t setbacks() const { return setbacks_.load(std::memory_order_acquire); }
  /// In this order, because work leaves the inbox only after it counts as held.
  bool busy() const { return inbox_.load() != nullptr || held_.load() != 0; }
  /// The last work posted, if it is still in the inbox. Only to compare.
  const void* newest() const { return inbox_.load(std::memory_order_relaxed); }

  /// Queues work. If the channel is idle, or the work urgent, it starts on this thread.
  void post(Work& work);
  /// Feeds the channel, lets it progress, and tells the owners of finished work. Needs an `Agenda`.
  Activity drive();
  /// From now on, work that has not reached the channel is cancelled.
  void close() { closed_.store(true); }

 private:
  struct Done {
    Chain<Work> works;
    std::size_t count = 0;

    void add(Work& work) {
      works.push(&work);
      ++count;
    }
  };

  void feed() noexcept;
  void enqueue(Work& work);
  void hand_over(Chain<Work>& queue, bool urgent);
  /// Says whether the batch can take one more task, and `finished_` hold it when it comes back.
  bool make_room_in_batch();
  /// Fails work with the exception being handled.
  void turn_down(Work& work);
  /// Lets the channel progress, and moves what it finished through `finished`, left empty, to
  /// `done`.
  Activity collect(std::vector<Task*>& finished, Done& done);
  Activity collect_concurrently(Done& done);
  void note_failure(Work& work);
  void set_back() { setbacks_.fetch_add(1, std::memory_order_release); }

  std::unique_ptr<Channel> channel_;
  ChannelInfo info_;
  std::atomic<bool> closed_ = false;
  std::atomic<std::uint64_t> setbacks_ = 1;
  /// Whether the lane holds nothing. It is on this line, seldom written, for posting threads.
  std::atomic<bool> idle_ = true;

  alignas(kCacheLine) std::atomic<Work*> inbox_ = nullptr;

  alignas(kCacheLine) detail::SpinLock lock_;
  std::atomic<std::size_t> held_ = 0;    ///< Out of the inbox, and not yet given back.
  std::atomic<std::size_t> queued_ = 0;  ///< Those of them that are not with the channel.
  std::map<int, Chain<Work>, std::greater<>> queues_{{0, {}}};
  std::vector<Task*> batch_;
  std::vector<Task*> finished_;
  std::size_t with_channel_ = 0;  ///< Not counted for a concurrent channel.
  Chain<Work> dropped_;
};

}  // namespace ferry::runtime
