#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <unordered_set>
#include <vector>

#include "channels/fabric/link/link.h"
#include "channels/fabric/link/system.h"
#include "ferry/channel/plugin.h"
#include "ferry/channel/services.h"

namespace ferry::fabric {

class Session;

/// An event that the hub will complete. Dropped untriggered, it is cancelled.
using Promise = std::shared_ptr<UserEvent>;

/// What all of an engine's sessions share. One lock covers it, them, and every call of libfabric.
/// Whatever may run the application's code is put off until the lock is released.
class Hub : public std::enable_shared_from_this<Hub> {
 public:
  /// Holds the lock. At its end it starts what has become ready, and runs what was put off.
  class Entry {
   public:
    explicit Entry(Hub& hub);
    /// For pollers, which give way to every other caller.
    Entry(Hub& hub, std::try_to_lock_t);
    ~Entry();
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;

    explicit operator bool() const { return lock_.owns_lock(); }

   private:
    Hub& hub_;
    std::unique_lock<std::mutex> lock_;
  };

  explicit Hub(const PluginContext& context);
  virtual ~Hub();

  const NetworkOptions& options() const { return options_; }
  std::uint64_t engine() const { return engine_; }
  /// These last until the engine stops.
  Services& services() const { return *services_; }
  const Provider& provider() const { return *provider_; }
  Transport& transport() const { return *transport_; }
  const MemoryInfo& operator[](Memory memory) const { return memories_[memory.id]; }
  std::span<const MemoryInfo> memories() const { return memories_; }
  bool stopped() const { return stopped_; }
  /// Whether cores are so few that the thread which polls had better pack and unpack by itself.
  bool is_solo() const { return solo_; }

  void later(std::function<void()> action) { later_.push_back(std::move(action)); }
  /// Drops something whose destructor may be the application's.
  void drop_later(std::shared_ptr<const void> thing) {
    later([held = std::move(thing)] {});
  }
  Promise promise();
  void keep(Promise promise, Status status = {});
  /// Whether some promise is open. It needs no lock.
  bool is_awaited() const { return promises_.load(std::memory_order_relaxed) != 0; }

  /// Has the session pumped soon.
  void activate(Session& session);
  std::size_t session_count() const { return sessions_.size(); }
  void forget(Session& session);

  /// Counts the messages and the RMA operations that were started.
  void count_command() { commands_.store(commands() + 1, std::memory_order_relaxed); }
  std::uint64_t commands() const { return commands_.load(std::memory_order_relaxed); }

  /// Tells of a peer's request that this thread has just given to the host's workers.
  virtual void lend_a_hand(const Event& event) = 0;
  /// Peers' requests that the engine is running.
  std::size_t running = 0;

 protected:
  /// Says whether any session did something. A `brief` turn makes no long copy.
  bool pump_sessions(bool brief);
  /// Called under the lock when there is new work, which somebody must poll for.
  virtual void on_activity() = 0;

  NetworkOptions options_;
  Services* services_;
  std::uint64_t engine_ = random_number();
  std::vector<MemoryInfo> memories_;
  std::optional<Provider> provider_;
  std::unique_ptr<Transport> transport_;
  std::unordered_set<std::shared_ptr<Session>> sessions_;
  std::vector<std::shared_ptr<Session>> active_;
  bool stopped_ = false;

 private:
  bool solo_;
  std::mutex mutex_;
  std::atomic<int> callers_waiting_ = 0;
  std::atomic<int> promises_ = 0;
  std::atomic<std::uint64_t> commands_ = 0;
  bool activated_ = false;
  std::vector<std::shared_ptr<Session>> pumping_;
  std::deque<std::function<void()>> later_;
};

}  // namespace ferry::fabric
