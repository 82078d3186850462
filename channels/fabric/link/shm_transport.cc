#include <sys/epoll.h>

#include "channels/fabric/link/shm_link.h"

namespace ferry::fabric {
namespace {

/// A thread that does not sleep looks at the sockets this often.
constexpr std::chrono::microseconds kBetweenSocketChecks{500};

class ShmTransport final : public Transport {
 public:
  ShmTransport(const Provider& provider, std::uint64_t engine, Acceptor acceptor)
      : provider_(provider),
        acceptor_(std::move(acceptor)),
        listener_(LocalSocket::listen(engine)),
        roster_{Descriptor(succeed(epoll_create1(EPOLL_CLOEXEC), "watch sockets"))} {
    // With no descriptor left to accept it, a waiting connection must not keep a thread awake.
    epoll_event event{.events = EPOLLIN | EPOLLET, .data = {.ptr = nullptr}};
    succeed(epoll_ctl(roster_.sockets.number(), EPOLL_CTL_ADD, listener_.number(), &event),
            "listen");
  }

  const Costs& costs() const override { return kSharedMemoryCosts; }
  ByteVector name() const override { return {}; }

  std::unique_ptr<Link> connect(const Contact& owner) override {
    return make_link(LocalSocket::connect(owner.engine), ShmLink::kClient);
  }

  Registration expose(void* bytes, std::size_t size, Access access, DeviceNumber device) override {
    return provider_.enroll(bytes, size, remote_rights(access), nullptr, device);
  }

  bool poll(Clock::time_point now) override {
    if (now >= check_sockets_at_) {
      check_sockets();
      check_sockets_at_ = now + kBetweenSocketChecks;
    }
    roster_.core_was_shared = false;
    bool worked = false;
    for (ShmLink* link : roster_.links) worked |= link->poll();
    return worked;
  }

  bool shares_a_core() const override { return roster_.core_was_shared; }

  bool prepare_to_sleep(std::vector<pollfd>& descriptors) override {
    check_sockets_at_ = {};
    descriptors.push_back({roster_.sockets.number(), POLLIN, 0});
    if (std::ranges::any_of(roster_.links, &ShmLink::must_be_polled))
      descriptors.push_back({-1, 0, 0});
    return std::ranges::all_of(roster_.links, &ShmLink::prepare_to_sleep);
  }

 private:
  std::unique_ptr<Link> make_link(LocalSocket socket, ShmLink::Role role) {
    return std::make_unique<ShmLink>(provider_, std::move(socket), role, roster_);
  }

  void check_sockets() {
    std::array<epoll_event, 32> events;
    const int count = epoll_wait(roster_.sockets.number(), events.data(), events.size(), 0);
    for (const epoll_event& event : std::span(events).first(std::max(count, 0))) {
      auto* link = static_cast<ShmLink*>(event.data.ptr);
      link != nullptr ? link->on_readable() : accept_all();
    }
  }

  void accept_all() {
    while (std::optional<LocalSocket> socket = listener_.accept()) {
      try {
        acceptor_(make_link(std::move(*socket), ShmLink::kOwner));
      } catch (...) {
        // The peer sees its socket close.
      }
    }
  }

  const Provider& provider_;
  Acceptor acceptor_;
  LocalSocket listener_;
  Roster roster_;
  Clock::time_point check_sockets_at_{};
};

}  // namespace

std::unique_ptr<Transport> make_shm_transport(const Provider& provider, std::uint64_t engine,
                                              Transport::Acceptor acceptor) {
  return std::make_unique<ShmTransport>(provider, engine, std::move(acceptor));
}

}  // namespace ferry::fabric
