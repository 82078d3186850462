#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <unordered_map>
#include <vector>

#include "channels/fabric/client/carrier.h"
#include "channels/fabric/session.h"

namespace ferry::fabric {

/// The importer's end of a session.
class Client final : public Session {
 public:
  using OnReply = std::function<void(const Reply&)>;

  explicit Client(Hub& hub) : Session(hub), carrier_(*this) {}
  /// If that fails, the session ends.
  void connect(const Contact& owner);

  void attach(const std::shared_ptr<Import>& region, bool would_map);
  /// Gives up a region that is revoked or has no buffer, once nothing uses it.
  void review(Import& region);
  /// Without an `outcome`, it only joins the counter's senders, and needs no promise.
  void signal(const Key& key, std::optional<std::string> outcome, Promise promise);
  bool is_announcing() const { return is_open() && !announcements_.empty(); }

  /// For errands.
  void queue(Errand& errand);
  void queue_until_granted(Errand& errand) { ungranted_.push_back(&errand); }
  void carry(std::list<Piece>& pieces) { carrier_.take(pieces); }
  /// Copies a run if that needs nothing of the owner, and says whether it did.
  bool copy_at_once(const Import& region, std::int64_t offset, std::span<std::byte> local,
                    bool gets);

  /// For the carrier. If the session ends first, `on_reply` is dropped.
  template <class Request>
  void ask(Request request, std::int64_t inline_bytes, OnReply on_reply) {
    request.request = ++requests_;
    open_.try_emplace(requests_, std::move(on_reply), weight_of(inline_bytes));
    weight_ += weight_of(inline_bytes);
    post(request);
  }
  static Status status_of(const Reply& reply);
  bool has_line() const { return !line_.empty() || !urgent_.empty(); }
  void on_room();

 private:
  void on_record(const Record& record) override;
  void on_rma_done(void* cookie) override;
  bool work(bool brief) override;
  bool gathers() const override { return carrier_.is_busy(); }
  bool on_tick(Clock::duration elapsed) override;
  void on_ended() override;
  void on_severed(bool cut_off) override;

  void on_grant(Import& region, const Reply& reply);
  void requeue_ungranted();
  bool has_room() const { return weight_ < kWindowBytes; }

  Carrier carrier_;
  std::unordered_map<std::uint64_t, std::shared_ptr<Import>> regions_;

  std::uint64_t requests_ = 0;
  std::unordered_map<std::uint64_t, std::pair<OnReply, std::int64_t>> open_;
  std::int64_t weight_ = 0;
  /// Requests of its own that wait for room in the window.
  std::deque<std::function<void()>> chores_;
  std::list<Promise> announcements_;

  std::deque<Errand*> urgent_;
  std::deque<Errand*> line_;
  std::vector<Errand*> ungranted_;
};

}  // namespace ferry::fabric
