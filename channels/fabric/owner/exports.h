#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <unordered_map>

#include "channels/fabric/intervals.h"
#include "channels/fabric/session.h"
#include "ferry/ipc.h"

namespace ferry::fabric {

/// An exported region.
struct Region {
  RegionTicket ticket{};
  std::byte* bytes = nullptr;
  Memory memory{};
  std::shared_ptr<void> owner{};
  /// Without one, every request goes through this engine.
  std::optional<Registration> rma{};
  std::optional<IpcHandle> ipc{};

  /// The sessions that may reach it, and whether each may have it mapped.
  std::map<Session*, bool> holders{};
  std::size_t running = 0;

  bool revoked = false;
  Event revocation{};
  Promise promise{};
  Clock::duration revoking_for{};
  /// Why a peer might touch it in spite of all.
  Status leak{};

  Range range() const { return {ticket.position, ticket.position + ticket.size}; }
};

/// An engine's exported regions.
class Exports {
 public:
  explicit Exports(Hub& hub) : hub_(hub) {}

  std::shared_ptr<Region> add(const Buffer& buffer, Access access, std::optional<IpcHandle> ipc,
                              Contact self);
  /// Null unless the key is right and the region has not been revoked.
  std::shared_ptr<Region> find(const Key& key) const;
  bool empty() const { return regions_.empty(); }

  Event revoke(Region& region);
  /// Ends a revocation that has nothing left to wait for.
  void review(Region& region);
  void tick(Clock::duration elapsed);
  /// The sessions have gone.
  void stop();

 private:
  Hub& hub_;
  /// Hides addresses from peers.
  std::int64_t origin_ = static_cast<std::int64_t>(random_number() >> 4);
  std::uint64_t serials_ = 0;
  std::unordered_map<std::uint64_t, std::shared_ptr<Region>> regions_;
  Intervals<std::uint64_t> open_;
  std::set<Region*> revoking_;
};

}  // namespace ferry::fabric
