#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <unordered_map>

#include "channels/fabric/session.h"

namespace ferry::fabric {

/// An exported counter.
struct Tally {
  Key key{};
  std::uint64_t value = 0;
  Status failure{};
  std::multimap<std::uint64_t, Promise> waiters{};
  /// By engine, a session that shows whether each sender lives.
  std::map<std::uint64_t, std::shared_ptr<Session>> senders{};
  /// Once the last sender has shut down: for how long waiters have had none.
  std::optional<Clock::duration> deserted_for{};
};

/// An engine's exported counters.
class Counters {
 public:
  explicit Counters(Hub& hub) : hub_(hub) {}

  std::shared_ptr<Tally> add();
  /// Null unless the key is right.
  Tally* find(const Key& key) const;
  bool empty() const { return tallies_.empty(); }
  /// Cancels its waiters.
  void remove(Tally& tally);

  /// `session` is null for this engine itself.
  void watch(Tally& tally, std::uint64_t engine, std::shared_ptr<Session> session);
  /// `outcome` is as in `Signal`.
  void count(Tally& tally, const std::string& outcome);
  Event reached(Tally& tally, std::uint64_t count);

  void tick(Clock::duration elapsed);
  void stop();

 private:
  void check_senders(Tally& tally);
  void fail(Tally& tally, const std::string& reason);

  Hub& hub_;
  std::uint64_t serials_ = 0;
  std::unordered_map<std::uint64_t, std::shared_ptr<Tally>> tallies_;
  std::set<Tally*> awaited_;
};

/// What a sender reports of a transfer.
inline std::string outcome_of(const Status& status) {
  return status.ok() ? "" : clipped("a sender's transfer failed: " + status.message());
}

}  // namespace ferry::fabric
