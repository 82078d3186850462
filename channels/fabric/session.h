#pragma once

#include <memory>
#include <string>

#include "channels/fabric/hub.h"
#include "channels/fabric/wire/records.h"

namespace ferry::fabric {

/// One end of a conversation between a client and an owner. It ends for good when the peer dies,
/// stays silent past the deadline, or says something malformed. Only then is its link cut off, and
/// only after that does what depended on it fail.
class Session : public Link::Listener, public std::enable_shared_from_this<Session> {
 public:
  virtual ~Session() = default;

  bool is_open() const { return failure_.ok(); }
  /// Why it is no longer open.
  const Status& failure() const { return failure_; }
  /// What became of the peer, if it was the peer that ended the session.
  std::optional<Ending> peers_ending() const { return peers_ending_; }
  Hub& hub() const { return hub_; }
  /// Until the session has ended.
  Link& link() const { return *link_; }

  /// Does nothing once it has ended.
  void post(const Record& record);
  std::size_t unsent_bytes() const { return outbox_.size() - sent_; }
  void end(const std::string& reason, Ending ending = Ending::broken) noexcept;
  /// Runs `call`, and ends the session if it throws.
  void attempt(auto call) noexcept {
    try {
      if (is_open()) call();
    } catch (...) {
      end_by_exception();
    }
  }

  /// Says whether it did something.
  bool pump(bool brief) noexcept;
  /// Somebody waits for the peer. This holds until the next tick.
  void expect() { expected_ = true; }
  void tick(Clock::duration elapsed) noexcept;
  /// Drops the link without waiting any longer for it to be cut off.
  void abandon() noexcept;

  bool is_active = false;

 protected:
  explicit Session(Hub& hub) : hub_(hub) {}
  void adopt(std::unique_ptr<Link> link);
  /// Sends what the link takes now, and says whether it took any.
  bool flush();

  /// These may throw, which ends the session.
  virtual void on_record(const Record& record) = 0;
  virtual void after_records() {}
  virtual bool work(bool /*brief*/) { return false; }
  /// Says whether the peer owes an answer.
  virtual bool on_tick(Clock::duration elapsed) = 0;
  /// Whether a brief turn should leave what is unsent, for more to join it.
  virtual bool gathers() const { return false; }

  virtual void on_ended() {}
  /// `cut_off` is false if it was abandoned.
  virtual void on_severed(bool cut_off) = 0;

 private:
  void on_bytes(Bytes bytes) override;
  void on_end(Ending ending, const std::string& reason) override;
  void end_by_exception() noexcept;
  void leave(bool cut_off) noexcept;

  Hub& hub_;
  std::unique_ptr<Link> link_;
  RecordParser parser_;
  ByteVector outbox_;
  std::size_t sent_ = 0;
  Status failure_;
  std::optional<Ending> peers_ending_;
  bool left_ = false;

  bool heard_ = false;
  bool expected_ = false;
  bool pinged_ = false;
  bool owes_answer_ = false;
  /// For how long the peer has owed an answer and said nothing.
  std::optional<Clock::duration> silence_;
};

}  // namespace ferry::fabric
