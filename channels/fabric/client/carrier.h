#pragma once

#include <deque>
#include <list>
#include <map>
#include <set>
#include <vector>

#include "channels/fabric/client/run_queue.h"

namespace ferry::fabric {

/// Takes a client's pieces to their owner, in one of three ways: a long run by RMA, a small piece
/// inside its request, and any other through a parcel.
class Carrier {
 public:
  explicit Carrier(Client& client);

  bool has_room() const { return runs_.has_room() && without_parcel_.empty(); }
  bool is_busy() const { return !pieces_.empty(); }
  RunQueue& runs() { return runs_; }

  /// Takes the first of the pieces.
  void take(std::list<Piece>& pieces) noexcept;
  void tick(Clock::duration elapsed);
  /// The link has been cut off.
  void fail_all(const Status& status);

 private:
  void dispatch(Piece& piece);
  void describe(Piece& piece);
  std::uint64_t number_of(const std::shared_ptr<const BoxList>& list);

  void hand_out_parcels();
  void on_loan(const Reply& reply);
  void load(Piece& piece);
  void unload(Piece& piece);
  void give_back_idle();

  void move(const RunQueue::Run& run);
  void move_parcel(Piece& piece, std::span<std::byte> local, std::int64_t offset, bool writes,
                   DeviceNumber device);
  void on_moved(Piece& piece);
  void ask(Piece& piece);
  void on_reply(Piece& piece, const Reply& reply);
  void settle(Piece& piece, const Status& status);

  Client& client_;
  std::list<Piece> pieces_;
  RunQueue runs_;

  std::deque<Piece*> without_parcel_;
  std::vector<Loan> idle_parcels_;
  std::size_t parcels_ = 0;  ///< Those that it has.
  std::size_t borrowing_ = 0;
  Clock::duration idle_for_{};
  bool crowded_ = false;

  /// A number for each box list, and the recipes whose boxes the owner should have.
  std::map<std::weak_ptr<const BoxList>, std::uint64_t, std::owner_less<>> lists_;
  std::uint64_t lists_numbered_ = 0;
  std::set<ByteVector> known_;
};

}  // namespace ferry::fabric
