#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <thread>
#include <unordered_map>

#include "channels/fabric/client/errand.h"
#include "channels/fabric/client/imports.h"
#include "channels/fabric/hub.h"
#include "channels/fabric/owner/guest.h"

namespace ferry::fabric {

/// An engine's presence on the network. Any thread may take a turn at moving it along: the
/// channel's worker, one that waits for an event, or its own, which serves peers when no other
/// does. Exports, counters and imports keep it alive past its engine, but stopped.
class Node final : public Hub {
 public:
  /// Throws `Error` if the options cannot be met.
  explicit Node(const PluginContext& context);

  void start(std::span<const MemoryInfo> memories);
  void stop() noexcept;

  Errands& errands() { return *errands_; }
  Memory remote() const { return remote_; }
  const Contact& contact() const { return contact_; }
  /// Throws `Error` if this engine has stopped.
  void check_running() const;
  /// An open session with that engine, if one can be made.
  std::shared_ptr<Client> client_for(const Contact& owner);
  /// To be called when it gains an export or a counter.
  void expect_clients() { on_activity(); }

  /// Takes a turn unless another thread has the lock, and says whether anything happened.
  /// `and_then` is called under the lock.
  bool try_turn(const std::function<void()>& and_then = {});
  /// For `Plugin::progress`.
  bool help();
  /// Takes turns until `done`, which is called under the lock, or until the deadline.
  void await(const std::function<bool()>& done);

  void lend_a_hand(const Event& event) override;

  Estate estate{*this};
  Imports imports;

 private:
  void on_activity() override;
  void accept(std::unique_ptr<Link> link);
  bool turn(Clock::time_point now);
  void tick(Clock::time_point now);
  void shut_down();

  bool on_own_thread() const { return own_thread_.load() == std::this_thread::get_id(); }
  void serve();
  void stand_aside();
  void sound_alarm() const;
  /// These say whether something other than the time ended them.
  bool sleep(Clock::duration idle_for);
  bool pause(std::vector<pollfd>& descriptors, Clock::duration duration);

  Memory remote_;
  Contact contact_;
  std::unique_ptr<Errands> errands_;
  hwloc_topology* topology_;
  std::vector<unsigned> cores_;
  std::function<void()> wake_;
  std::unordered_map<std::uint64_t, std::weak_ptr<Client>> clients_;

  Clock::duration tick_period_;
  Clock::time_point last_tick_ = Clock::now();
  Clock::time_point last_poll_{};
  Clock::duration usual_poll_ = std::chrono::microseconds(1);

  std::thread thread_;
  std::atomic<std::thread::id> own_thread_;
  /// Only its own thread touches these.
  std::vector<Event> started_;
  Descriptor alarm_;
  /// Whether new work must sound the alarm, or call `wake_`.
  bool asleep_ = true;
  std::atomic<bool> stopping_ = false;
  /// Whether another thread has taken a turn since its own last looked.
  std::atomic<bool> attended_ = false;
  /// Its own thread goes a step further away each time that it stands aside, and a turn that leaves
  /// the channel with no task calls it back.
  enum class Stance : std::uint8_t { near, leaving, away };
  std::atomic<Stance> stance_ = Stance::near;
};

}  // namespace ferry::fabric
