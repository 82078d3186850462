#pragma once

#include <array>
#include <list>
#include <optional>

#include "channels/fabric/link/board.h"
#include "channels/fabric/link/link.h"
#include "channels/fabric/link/rendezvous.h"

namespace ferry::fabric {

class ShmLink;

/// The links of a transport, and the epoll set that has their sockets.
struct Roster {
  Descriptor sockets;
  std::list<ShmLink*> links{};
  bool core_was_shared = false;
};

/// A link on the shm provider. It has a pair of endpoints to itself, because one peer that stops
/// would hold up every other that shares an endpoint with it.
class ShmLink final : public Link {
 public:
  enum Role : std::uint8_t { kClient, kOwner };

  /// It is on the roster while it lives.
  ShmLink(const Provider& provider, LocalSocket socket, Role role, Roster& roster);
  ~ShmLink() override;

  std::size_t send(Bytes bytes) override;
  Start start(const Rma& rma) override;
  bool copies_at_once() const override { return direct_; }
  bool pass(const Reach& reach, std::span<std::byte> local) override;
  /// With more, the provider leaves the copy to the target.
  std::size_t most_remote_runs() const override { return 1; }
  std::shared_ptr<std::byte> shared_parcel(std::uint64_t number) const override {
    return {pages_, board_->parcels.at(number - 1).data()};
  }
  void offer(std::size_t number, std::span<const iovec> runs) override;
  bool pull(std::size_t number, std::span<const iovec> into) override;
  void close(Ending ending) noexcept override;
  bool severed() noexcept override;

  void on_readable() noexcept;
  bool poll() noexcept;
  /// Says false if there is more to poll for first.
  bool prepare_to_sleep() noexcept;
  bool must_be_polled() const { return !operations_.empty() || (connected_ && !probed_); }

 private:
  class Turn;
  struct Receive : Context {
    Registration registration{};
    std::array<std::byte, 4096> bytes;
  };

  Board::End& mine() const { return board_->ends[role_]; }
  Board::End& theirs() const { return board_->ends[1 - role_]; }
  std::string endpoint_name(Role role) const;

  void map_board(const Descriptor& file);
  void open_endpoint();
  void meet_peer();
  void greet();
  void probe();
  void remove_files() const;
  void stop_watching() const;

  bool exchange();
  void collect();
  void deliver();
  void finish();
  bool yields_turn(const Rma& rma);
  void wake_peer();

  const Provider& provider_;
  LocalSocket socket_;
  Role role_;
  pid_t peer_process_;
  bool same_process_;
  Roster& roster_;
  std::list<ShmLink*>::iterator place_;

  std::shared_ptr<Pages> pages_;
  Board* board_ = nullptr;
  std::uint64_t id_ = 0;
  Clock::time_point yield_until_{};

  std::array<Receive, 16> receives_;
  std::vector<Receive*> unposted_;
  std::list<Operation> operations_;
  std::uint64_t probed_bytes_ = 0;
  Registration probe_target_;
  std::optional<Endpoint> endpoint_;
  std::optional<fi_addr_t> peer_;

  /// What `collect` has found, and the listener has yet to hear.
  ByteVector inbox_;
  ByteVector delivering_;
  std::vector<void*> done_;

  /// These three are the client's.
  bool connected_ = false;
  bool probed_ = false;
  bool direct_ = false;
  unsigned unannounced_copies_ = 0;
  unsigned passes_to_skip_ = 0;
  bool peer_gone_ = false;
  bool closed_ = false;
  Clock::time_point closed_at_{};
};

}  // namespace ferry::fabric
