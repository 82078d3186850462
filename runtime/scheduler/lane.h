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
#include "runtime/scheduler/inbox.h"

namespace ferry::runtime {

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
  bool busy() const { return !inbox_.empty() || held_.load() != 0; }
  /// See `Inbox::newest`.
  const void* newest() const { return inbox_.newest(); }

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

  /// Gives work to an idle concurrent channel, and says whether it did. Each write to the queue
  /// would take a line from all the workers that poll it.
  bool pass_straight_on(Work& work);
  bool is_feed_due() const;
  void feed() noexcept;
  /// All of them have one priority.
  void enqueue(std::span<Work* const> works);
  void hand_over(WorkQueue& queue, bool urgent);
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

  Inbox inbox_;

  alignas(kCacheLine) detail::SpinLock lock_;
  std::atomic<std::size_t> held_ = 0;        ///< Out of the inbox, and not yet given back.
  std::atomic<std::size_t> queued_ = 0;      ///< Those of them that are not with the channel.
  std::atomic<Clock::time_point> fed_at_{};  ///< Only for a concurrent channel.

  // Apart from the line above, which every waiting thread polls.
  alignas(kCacheLine) std::map<int, WorkQueue, std::greater<>> queues_{{0, {}}};
  std::vector<Task*> batch_;
  std::vector<Task*> finished_;
  std::size_t with_channel_ = 0;  ///< Not counted for a concurrent channel.
  Chain<Work> dropped_;
};

}  // namespace ferry::runtime
