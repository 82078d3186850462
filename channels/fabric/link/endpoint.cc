#include "channels/fabric/link/endpoint.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <rdma/fi_cm.h>
#include <sys/socket.h>

#include <fstream>

namespace ferry::fabric {
namespace {

/// libfabric does not tell its sockets, but the kernel tells what an epoll set holds.
void for_each_ip_socket(int descriptor, void (*visit)(int socket)) {
  sockaddr_storage own{};
  socklen_t size = sizeof own;
  if (getsockname(descriptor, reinterpret_cast<sockaddr*>(&own), &size) == 0) {
    if (own.ss_family != AF_UNIX) visit(descriptor);
    return;
  }
  std::ifstream members("/proc/self/fdinfo/" + std::to_string(descriptor));
  for (std::string word; members >> word;) {
    if (int member = 0; word == "tfd:" && members >> member) for_each_ip_socket(member, visit);
  }
}

}  // namespace

Endpoint::Endpoint(const Provider& provider, const std::string& name)
    : provider_(provider), is_loopback_tcp_(provider.is_tcp() && provider.is_on_loopback()) {
  const SignalKeeper keeper;
  const Library& library = provider.library();
  fi_av_attr attributes{};
  attributes.type = provider.info().domain_attr->av_type;
  attributes.count = name.empty() ? 0 : 1;
  fid_av* addresses = nullptr;
  library.check(fi_av_open(provider.domain(), &attributes, &addresses, nullptr), "fi_av_open");
  addresses_.reset(addresses);
  open_queue(name.empty());

  fid_ep* endpoint = nullptr;
  library.check(fi_endpoint(provider.domain(), &provider.info(), &endpoint, nullptr),
                "fi_endpoint");
  // In libfabric 1.17, rxm and shm crash on closing one that was not enabled, so that one leaks.
  if (!name.empty()) {
    library.check(fi_setname(&endpoint->fid, const_cast<char*>(name.c_str()), name.size() + 1),
                  "fi_setname");
  }
  library.check(fi_ep_bind(endpoint, &addresses->fid, 0), "fi_ep_bind");
  library.check(fi_ep_bind(endpoint, &queue_->fid, FI_TRANSMIT | FI_RECV), "fi_ep_bind");
  library.check(fi_enable(endpoint), "fi_enable");
  endpoint_.reset(endpoint);

  name_.resize(kMostNameBytes);
  std::size_t size = name_.size();
  library.check(fi_getname(&endpoint->fid, name_.data(), &size), "fi_getname");
  name_.resize(size);
  if (is_loopback_tcp_) stop_pacing();
}

void Endpoint::open_queue(bool waitable) {
  fi_cq_attr attributes{};
  attributes.format = FI_CQ_FORMAT_MSG;
  attributes.wait_obj = waitable ? FI_WAIT_FD : FI_WAIT_NONE;
  fid_cq* queue = nullptr;
  const int result = fi_cq_open(provider_.domain(), &attributes, &queue, nullptr);
  if (result != 0 && waitable) return open_queue(false);
  provider_.library().check(result, "fi_cq_open");
  queue_.reset(queue);
  if (waitable && fi_control(&queue->fid, FI_GETWAIT, &descriptor_) != 0) descriptor_ = -1;
}

fi_addr_t Endpoint::insert(Bytes name) {
  // The provider reads as many bytes as its addresses have, or up to a null.
  const bool is_text = provider_.info().addr_format == FI_ADDR_STR;
  // An unknown family would spoil the address vector for every later peer.
  const std::size_t family = provider_.uses_sockets() ? sizeof(sa_family_t) : 0;
  require(name.size() == name_.size() && (!is_text || name.back() == std::byte{0}) &&
              std::ranges::equal(name.first(family), Bytes(name_).first(family)),
          "the peer's address is of another kind than this engine's");
  fi_addr_t address = FI_ADDR_NOTAVAIL;
  const int count = fi_av_insert(addresses_.get(), name.data(), 1, &address, 0, nullptr);
  provider_.library().check(count == 0 ? -FI_EADDRNOTAVAIL : count, "fi_av_insert");
  return address;
}

void Endpoint::remove(fi_addr_t address) noexcept {
  fi_av_remove(addresses_.get(), &address, 1, 0);
  connected_.erase(address);
}

bool Endpoint::posted(ssize_t result, const char* call) const {
  if (result == -FI_EAGAIN) return false;
  provider_.library().check(result, call);
  return true;
}

bool Endpoint::posted_to(fi_addr_t peer, ssize_t result, const char* call) {
  if (!posted(result, call)) return false;
  try {
    if (is_loopback_tcp_ && connected_.insert(peer).second) stop_pacing();
  } catch (const std::bad_alloc&) {
    // The provider has the operation, so this call must not fail.
  }
  return true;
}

bool Endpoint::inject(Bytes message, fi_addr_t to) {
  return posted(fi_inject(handle(), message.data(), message.size(), to), "fi_inject");
}

bool Endpoint::send(Bytes message, const Registration& registration, fi_addr_t to,
                    Context& context) {
  return posted_to(
      to,
      fi_send(handle(), message.data(), message.size(), registration.descriptor(), to, &context),
      "fi_send");
}

bool Endpoint::receive(std::span<std::byte> room, const Registration& registration,
                       Context& context) {
  return posted(fi_recv(handle(), room.data(), room.size(), registration.descriptor(),
                        FI_ADDR_UNSPEC, &context),
                "fi_recv");
}

bool Endpoint::start(Operation& operation, fi_addr_t to, bool confirmed) {
  const Rma& rma = operation.rma;
  std::array<void*, Rma::kMostRuns> descriptors{};
  for (std::size_t i = 0; i < rma.local.size(); ++i) {
    if (i == operation.registrations.size()) {
      operation.registrations.push_back(
          provider_.enroll_local(rma.local[i].iov_base, rma.local[i].iov_len,
                                 rma.writes ? FI_WRITE : FI_READ, handle(), rma.device));
    }
    descriptors[i] = operation.registrations[i].descriptor();
  }
  const fi_msg_rma message{.msg_iov = rma.local.data(),
                           .desc = descriptors.data(),
                           .iov_count = rma.local.size(),
                           .addr = to,
                           .rma_iov = rma.remote.data(),
                           .rma_iov_count = rma.remote.size(),
                           .context = static_cast<Context*>(&operation),
                           .data = 0};
  if (!rma.writes)
    return posted_to(to, fi_readmsg(handle(), &message, FI_COMPLETION), "fi_readmsg");
  const std::uint64_t flags = FI_COMPLETION | (confirmed ? FI_DELIVERY_COMPLETE : 0);
  return posted_to(to, fi_writemsg(handle(), &message, flags), "fi_writemsg");
}

void Endpoint::hang_up() const {
  for_each_ip_socket(descriptor_, [](int socket) {
    sockaddr_storage peer{};
    socklen_t size = sizeof peer;
    if (getpeername(socket, reinterpret_cast<sockaddr*>(&peer), &size) == 0) {
      shutdown(socket, SHUT_RDWR);
    }
  });
}

// Loopback has no queue to protect, and the timers of BBR's pacing take a quarter of a sender's
// time there. Every kernel has reno, and lets any user choose it.
void Endpoint::stop_pacing() const {
  for_each_ip_socket(descriptor_, [](int socket) {
    constexpr std::string_view kUnpaced = "reno";
    setsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, kUnpaced.data(), kUnpaced.size());
  });
}

std::span<const Completion> Endpoint::poll() {
  std::array<fi_cq_msg_entry, kBatch> entries;
  const ssize_t count = fi_cq_read(queue_.get(), entries.data(), entries.size());
  if (count == -FI_EAVAIL) {
    fi_cq_err_entry entry{};
    if (!posted(fi_cq_readerr(queue_.get(), &entry, 0), "fi_cq_readerr")) return {};
    completions_[0] = {static_cast<Context*>(entry.op_context), 0,
                       entry.err != 0 ? entry.err : FI_EOTHER};
    return {completions_.data(), 1};
  }
  if (!posted(count, "fi_cq_read")) return {};
  std::size_t kept = 0;
  for (const fi_cq_msg_entry& entry : std::span(entries).first(static_cast<std::size_t>(count))) {
    // A target may be told of a peer's RMA, with the peer's context.
    if ((entry.flags & (FI_REMOTE_READ | FI_REMOTE_WRITE)) != 0) continue;
    completions_[kept++] = {static_cast<Context*>(entry.op_context), entry.len};
  }
  return {completions_.data(), kept};
}

bool Endpoint::prepare_to_sleep(std::vector<pollfd>& descriptors) {
  fid* queue = &queue_->fid;
  const int result = descriptor_ < 0 ? -FI_ENOSYS : fi_trywait(provider_.fabric(), &queue, 1);
  descriptors.push_back({result == 0 ? descriptor_ : -1, POLLIN, 0});
  return result != -FI_EAGAIN;
}

}  // namespace ferry::fabric
