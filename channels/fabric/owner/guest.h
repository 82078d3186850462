#pragma once

#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "channels/fabric/owner/counters.h"
#include "channels/fabric/owner/exports.h"
#include "channels/fabric/owner/parcels.h"
#include "channels/fabric/owner/plans.h"

namespace ferry::fabric {

/// An engine takes no further client while it has this many sessions.
inline constexpr std::size_t kMostSessions = 16384;

/// What an engine offers to its clients.
struct Estate {
  explicit Estate(Hub& hub) : exports(hub), counters(hub), parcels(hub), plans(hub) {}

  Exports exports;
  Counters counters;
  Parcels parcels;
  Plans plans;
  std::uint64_t guests = 0;
};

/// The owner's end of a session. It trusts nothing that the client says.
class Guest final : public Session {
 public:
  Guest(Hub& hub, Estate& estate, std::unique_ptr<Link> link);

 private:
  /// A move that the engine runs.
  struct Job {
    std::uint64_t request = 0;
    std::shared_ptr<Region> region{};
    std::int64_t offset = 0;
    Plans::Planned planned{};
    Parcels::Parcel* parcel = nullptr;
    std::uint64_t parcel_number = 0;
    ByteVector payload{};
    bool gets = false;
    std::int64_t weight = 0;
  };
  using Jobs = std::vector<std::shared_ptr<Job>>;

  void on_record(const Record& record) override;
  void after_records() override;
  std::byte* bytes_for(const Reach& reach) override;
  bool on_tick(Clock::duration elapsed) override;
  void on_severed(bool cut_off) override;

  void take(const AttachRegion& attach);
  void take(const Detach& detach);
  void take(const Signal& signal);
  void take(const Borrow& borrow);
  void take(const GiveBack& give_back);
  void take(const Move& move);
  void take(const Pull& pull);
  void take(const auto& /*owners*/) { throw Malformed("a client spoke as an owner"); }

  void lend(std::uint64_t request);
  Parcels::Parcel& idle_parcel(std::uint64_t number);
  void begin(const Move& move, const std::shared_ptr<Region>& region, Parcels::Parcel* parcel);
  void run(const Jobs& jobs);
  void finish(Job& job, const Status& status);

  void reply(Reply reply);
  void refuse(std::uint64_t request, const std::string& reason);

  Estate& estate_;
  std::uint64_t number_;
  std::uint64_t engine_ = 0;  ///< As the client first gave it.
  std::unordered_map<std::uint64_t, std::shared_ptr<Region>> regions_;
  std::map<std::uint64_t, Parcels::Parcel> parcels_;
  std::size_t borrowing_ = 0;
  Clock::duration hoarding_for_{};
  Jobs ready_;
  /// What an honest client has no more of than its window: running moves and unsent replies.
  std::int64_t running_weight_ = 0;
  std::size_t unsent_replies_ = 0;
  bool severed_ = false;
};

}  // namespace ferry::fabric
