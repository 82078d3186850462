#pragma once

#include <deque>
#include <functional>
#include <list>

#include "channels/fabric/client/piece.h"
#include "channels/fabric/link/link.h"

namespace ferry::fabric {

/// The runs that a client moves by RMA. Neighbours in the queue share an operation where they can.
class RunQueue {
 public:
  struct Run {
    Piece* piece;
    std::span<std::byte> local;
    RemoteKey remote;
    bool writes;
    DeviceNumber device;
    std::byte* mapped;  ///< The remote bytes, if this process has them too.
  };

  RunQueue(Client& client, std::function<void(Piece&)> done)
      : client_(client), done_(std::move(done)) {}

  bool has_room() const { return bytes_ < kTuning.queued_bytes && count_ < kTuning.queued_runs; }
  void push(const Run& run);
  /// Says whether it started any.
  bool pump(bool brief);
  void on_operation_done(void* cookie);
  /// For how long none of its runs has finished.
  Clock::duration tick(Clock::duration elapsed);
  void clear();

 private:
  /// The runs of one operation.
  struct Flight {
    detail::InlineVector<Piece*, Rma::kMostRuns> pieces{};
    std::int64_t bytes = 0;
    std::list<Flight>::iterator self{};
  };

  static Link::Start copy(const Run& run);
  Rma gather(Flight& flight, std::int64_t most_bytes) const;
  bool offer();
  Flight& new_flight();

  Client& client_;
  std::function<void(Piece&)> done_;
  std::deque<Run> waiting_;
  std::list<Flight> flights_;
  std::int64_t bytes_ = 0;
  std::size_t count_ = 0;
  std::optional<Clock::duration> stalled_for_;
  /// The link's offers that are free. One that the owner refuses is not used again.
  std::vector<std::size_t> offers_{0, 1};
  static_assert(Pull::kOffers == 2);
};

}  // namespace ferry::fabric
