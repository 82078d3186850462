// Links over a network provider. They all share one `PostOffice` and one `Freight`.

#include <sched.h>

#include <map>
#include <set>
#include <unordered_map>

#include "channels/fabric/link/freight.h"
#include "channels/fabric/link/link.h"
#include "channels/fabric/link/post_office.h"
#include "channels/fabric/link/system.h"
#include "ferry/channel/failure.h"

namespace ferry::fabric {
namespace {

using Kind = FrameHeader::Kind;

constexpr int kFramesInFlight = 16;
/// Frames that may overtake one that is missing: on one link, and on all.
constexpr std::uint32_t kMostEarlyFrames = 64;
constexpr std::size_t kMostEarlyFramesInAll = 1024;
/// Each attempt to reach a peer that is not there costs a connection.
constexpr std::chrono::microseconds kBetweenAttempts{100};
/// All links share the provider's queue, which a few silent peers must not fill.
constexpr std::size_t kOperationsInFlight = 32;

/// RMA does not tell an owner its client's core, so on loopback an empty frame goes with a long
/// one.
constexpr std::size_t kLongOperationBytes = 256 << 10;
constexpr std::chrono::milliseconds kBetweenEmptyFrames{2};

class NetworkLink;

/// What the links share.
struct Exchange {
  const Provider& provider;
  PostOffice office;
  Freight freight;
  std::unordered_map<std::uint64_t, NetworkLink*> links{};
  /// The links that have something to do at each poll.
  std::set<std::uint64_t> with_chores{};
  Clock::time_point now = Clock::now();
  std::size_t early_frames = 0;
  bool on_loopback = provider.is_on_loopback();
  bool core_was_shared = false;

  /// Where memory is bound to an endpoint, it must be one that stays. Closing a registration is
  /// then what cuts a peer off.
  Endpoint& target() {
    return provider.has_mode(FI_MR_ENDPOINT) ? office.endpoint() : freight.endpoint();
  }
};

class NetworkLink final : public Link {
 public:
  /// A client's end has a `hello` to send.
  NetworkLink(Exchange& exchange, std::uint64_t id, const ByteVector& peer, ByteVector hello)
      : exchange_(exchange),
        id_(id),
        peer_(exchange.office.address_of(peer)),
        hello_(std::move(hello)),
        is_owner_(hello_.empty()),
        expected_(is_owner_ ? 1 : 0),
        owes_where_(is_owner_) {
    exchange_.with_chores.insert(id_);
    exchange_.links[id_] = this;
  }
  ~NetworkLink() override {
    exchange_.early_frames -= early_.size();
    exchange_.links.erase(id_);
  }

  std::size_t send(Bytes bytes) override {
    std::size_t sent = 0;
    // Frames that overtook the hello would be dropped.
    while (expected_ != 0 && sent < bytes.size()) {
      const Bytes body = bytes.subspan(sent, std::min(bytes.size() - sent, PostOffice::kBodyBytes));
      if (!send_frame(Kind::data, body)) break;
      sent += body.size();
    }
    return sent;
  }

  Start start(const Rma& rma) override {
    if (exchange_.on_loopback && moves_ != 0 && rma.remote[0].len >= kLongOperationBytes &&
        exchange_.now - last_frame_at_ > kBetweenEmptyFrames) {
      send_frame(Kind::data, {});
    }
    return cut_short_.empty() && operations_ < kOperationsInFlight && post(rma) ? Start::posted
                                                                                : Start::later;
  }

  std::size_t most_remote_runs() const override {
    return exchange_.provider.info().tx_attr->rma_iov_limit;
  }
  void note_key_given() override { gave_key_ = true; }

  void close(Ending ending) noexcept override {
    closed_ = true;
    try {
      const Kind kind = ending == Ending::graceful ? Kind::goodbye : Kind::abort;
      if (!peer_ended_ && expected_ != 0) exchange_.office.send(peer_, header(kind), {});
    } catch (...) {
      // The peer then finds out by the silence.
    }
    if (operations_ == 0 && (!gave_key_ || peer_said_goodbye_)) return;
    mark_ = exchange_.freight.cut_off(id_);
    for (const auto& [id, link] : exchange_.links) {
      link->owes_where_ = link->is_owner_;
      exchange_.with_chores.insert(id);
    }
  }

  bool severed() noexcept override { return mark_ == 0 || exchange_.freight.has_closed(mark_); }

  /// Runs one of the calls below, and ends the link if it throws.
  void attempt(auto call) noexcept {
    try {
      if (!closed_) call();
    } catch (...) {
      listener_->on_end(Ending::broken, current_failure().message());
    }
  }

  void on_frame(const FrameHeader& header, Bytes body) {
    require(header.version == kWireVersion, "it sent a message of another version");
    exchange_.core_was_shared |=
        is_owner_ && exchange_.on_loopback && header.core == sched_getcpu();
    if (header.sequence != expected_) {
      require(header.sequence - expected_ < kMostEarlyFrames && !early_.contains(header.sequence) &&
                  exchange_.early_frames < kMostEarlyFramesInAll,
              "it sent a message out of turn");
      early_[header.sequence] = {header.kind, {body.begin(), body.end()}};
      ++exchange_.early_frames;
      return;
    }
    take(header.kind, body);
    while (const auto next = early_.extract(expected_)) {
      --exchange_.early_frames;
      if (!closed_) take(next.mapped().first, next.mapped().second);
    }
  }

  void on_sent(int error) {
    --frames_in_flight_;
    exchange_.provider.library().check(-error, "sending");
  }

  void on_operation(const Freight::Posted& operation, int error) {
    --operations_;
    if (error == 0) return listener_->on_rma_done(operation.rma.cookie);
    // The owner has moved to a new endpoint, and will say so. If not, the deadline passes.
    cut_short_.push_back({operation.rma, operation.destination});
    exchange_.with_chores.insert(id_);
  }

  void do_chores() {
    if (!hello_.empty() && send_frame(Kind::hello, hello_)) hello_.clear();
    if (owes_where_) owes_where_ = !send_frame(Kind::where, exchange_.target().name());
    // Only plain copies go by RMA, and the old endpoint has gone, so they are safe to repeat.
    for (; !cut_short_.empty(); cut_short_.pop_back()) {
      const CutShort& last = cut_short_.back();
      if (last.destination == moves_ || !post(last.rma)) break;
    }
  }
  bool has_chores() const {
    return !closed_ && (!hello_.empty() || owes_where_ || !cut_short_.empty());
  }

 private:
  struct CutShort {
    Rma rma;
    std::uint32_t destination;
  };

  FrameHeader header(Kind kind) const {
    return {.kind = kind,
            .sequence = next_,
            .link = id_,
            .core = exchange_.on_loopback ? sched_getcpu() : -1};
  }

  bool send_frame(Kind kind, Bytes body) {
    if (frames_in_flight_ == kFramesInFlight || exchange_.now < send_again_at_) return false;
    if (!exchange_.office.send(peer_, header(kind), body)) {
      send_again_at_ = exchange_.now + kBetweenAttempts;
      return false;
    }
    ++next_;
    ++frames_in_flight_;
    last_frame_at_ = exchange_.now;
    return true;
  }

  bool post(const Rma& rma) {
    if (moves_ == 0 || exchange_.now < post_again_at_) return false;
    if (!exchange_.freight.start(rma, target_, id_, moves_)) {
      post_again_at_ = exchange_.now + kBetweenAttempts;
      return false;
    }
    ++operations_;
    return true;
  }

  void take(Kind kind, Bytes body) {
    ++expected_;
    if (kind == Kind::data) return listener_->on_bytes(body);
    if (kind == Kind::where && !is_owner_) {
      target_.assign(body.begin(), body.end());
      ++moves_;
      return;
    }
    require(kind == Kind::goodbye || kind == Kind::abort, "it sent an unknown kind of message");
    peer_ended_ = true;
    peer_said_goodbye_ = kind == Kind::goodbye;
    peer_said_goodbye_ ? listener_->on_end(Ending::graceful, kPeerShutDown)
                       : listener_->on_end(Ending::broken, kPeerGaveUp);
  }

  Exchange& exchange_;
  std::uint64_t id_;
  PostOffice::Address peer_;
  ByteVector hello_;
  bool is_owner_;

  std::uint32_t next_ = 0;
  std::uint32_t expected_;
  std::map<std::uint32_t, std::pair<Kind, ByteVector>> early_;
  int frames_in_flight_ = 0;
  Clock::time_point send_again_at_{};
  Clock::time_point last_frame_at_{};

  bool owes_where_;
  ByteVector target_;
  std::uint32_t moves_ = 0;  ///< How often the owner has said where its RMA goes.
  std::size_t operations_ = 0;
  std::vector<CutShort> cut_short_;
  Clock::time_point post_again_at_{};

  bool gave_key_ = false;
  bool peer_ended_ = false;
  bool peer_said_goodbye_ = false;
  bool closed_ = false;
  std::uint64_t mark_ = 0;
};

class NetworkTransport final : public Transport {
 public:
  NetworkTransport(const Provider& provider, std::uint64_t engine, Acceptor acceptor)
      : engine_(engine),
        acceptor_(std::move(acceptor)),
        exchange_{provider,
                  {provider,
                   {[this](const FrameHeader& header, Bytes body) { on_frame(header, body); },
                    [this](std::uint64_t id, int error) {
                      with_link(id, [&](NetworkLink& link) { link.on_sent(error); });
                    }}},
                  {provider, [this](const Freight::Posted& operation, int error) {
                     with_link(operation.link,
                               [&](NetworkLink& link) { link.on_operation(operation, error); });
                   }}} {}

  const Costs& costs() const override { return kNetworkCosts; }
  ByteVector name() const override { return exchange_.office.endpoint().name(); }

  std::unique_ptr<Link> connect(const Contact& owner) override {
    return std::make_unique<NetworkLink>(exchange_, random_number(), owner.name,
                                         encoded(Contact{.engine = owner.engine, .name = name()}));
  }

  Registration expose(void* bytes, std::size_t size, Access access, DeviceNumber device) override {
    return exchange_.provider.enroll(bytes, size, remote_rights(access),
                                     exchange_.office.endpoint().handle(), device);
  }

  bool poll(Clock::time_point now) override {
    exchange_.now = now;
    exchange_.core_was_shared = false;
    bool worked = false;
    try {
      worked = exchange_.office.poll();
      worked |= exchange_.freight.poll();
    } catch (...) {
      for (const auto& [id, link] : exchange_.links) link->attempt([] { throw; });
    }
    std::erase_if(exchange_.with_chores, [&](std::uint64_t id) {
      bool more = false;
      with_link(id, [&](NetworkLink& link) {
        link.do_chores();
        more = link.has_chores();
      });
      return !more;
    });
    return worked;
  }

  bool prepare_to_sleep(std::vector<pollfd>& descriptors) override {
    if (!exchange_.with_chores.empty() || !exchange_.office.is_receiving()) {
      descriptors.push_back({-1, 0, 0});
    }
    return exchange_.office.endpoint().prepare_to_sleep(descriptors) &&
           exchange_.freight.prepare_to_sleep(descriptors);
  }

  bool shares_a_core() const override { return exchange_.core_was_shared; }
  bool sending() const override { return exchange_.office.is_sending(); }

 private:
  template <class Call>
  void with_link(std::uint64_t id, Call call) {
    const auto found = exchange_.links.find(id);
    if (found != exchange_.links.end()) found->second->attempt([&] { call(*found->second); });
  }

  void on_frame(const FrameHeader& header, Bytes body) {
    if (exchange_.links.contains(header.link)) {
      return with_link(header.link, [&](NetworkLink& link) { link.on_frame(header, body); });
    }
    if (header.kind != Kind::hello || header.version != kWireVersion) return;
    try {
      const auto hello = Reader(body).read_last<Contact>();
      // Another engine may have had this port before.
      if (hello.engine != engine_) return;
      acceptor_(std::make_unique<NetworkLink>(exchange_, header.link, hello.name, ByteVector()));
    } catch (...) {
      // There is no link yet to fail.
    }
  }

  std::uint64_t engine_;
  Acceptor acceptor_;
  Exchange exchange_;
};

}  // namespace

std::unique_ptr<Transport> make_network_transport(const Provider& provider, std::uint64_t engine,
                                                  Transport::Acceptor acceptor) {
  return std::make_unique<NetworkTransport>(provider, engine, std::move(acceptor));
}

}  // namespace ferry::fabric
