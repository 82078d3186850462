#pragma once

#include <poll.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_rma.h>

#include <array>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "channels/fabric/link/provider.h"
#include "ferry/detail/inline_vector.h"

namespace ferry::fabric {

/// Every operation in flight has one, as FI_CONTEXT2 demands.
struct Context {
  fi_context2 for_provider{};
};

/// One RMA operation. The runs on each side add up to the same size.
struct Rma {
  static constexpr std::size_t kMostRuns = 4;

  bool writes = false;
  DeviceNumber device{};
  detail::InlineVector<iovec, kMostRuns> local{};
  detail::InlineVector<fi_rma_iov, kMostRuns> remote{};
  void* cookie = nullptr;
};

/// An `Rma` that the provider has, or is about to get.
struct Operation : Context {
  Rma rma{};
  detail::InlineVector<Registration, Rma::kMostRuns> registrations{};
};

struct Completion {
  Context* context = nullptr;  ///< Null for an error that the provider cannot place.
  std::size_t length = 0;
  int error = 0;
};

/// An endpoint with its own completion queue and address vector. Closing it ends every operation on
/// it, with no completion. Calls throw `Error` on failure; those that post say false to try later.
class Endpoint {
 public:
  /// An endpoint with a `name` is one of a pair: it has one peer, and cannot be slept on.
  explicit Endpoint(const Provider& provider, const std::string& name = {});

  fid_ep* handle() const { return endpoint_.get(); }
  const ByteVector& name() const { return name_; }

  fi_addr_t insert(Bytes name);
  void remove(fi_addr_t address) noexcept;

  bool inject(Bytes message, fi_addr_t to);
  bool send(Bytes message, const Registration& registration, fi_addr_t to, Context& context);
  bool receive(std::span<std::byte> room, const Registration& registration, Context& context);
  /// With `confirmed`, a write completes only once it has been applied.
  bool start(Operation& operation, fi_addr_t to, bool confirmed);

  /// Shuts down the TCP connections that the provider has made for it.
  void hang_up() const;

  /// Makes progress. The result lasts until the next call.
  std::span<const Completion> poll();
  /// Adds what to sleep on, or a negative descriptor if nothing would end the sleep. Says false if
  /// there is more to poll for first.
  bool prepare_to_sleep(std::vector<pollfd>& descriptors);

 private:
  static constexpr std::size_t kBatch = 32;

  bool posted(ssize_t result, const char* call) const;
  bool posted_to(fi_addr_t peer, ssize_t result, const char* call);
  void open_queue(bool waitable);
  /// Has its TCP connections, and those that it accepts later, send without pauses.
  void stop_pacing() const;

  const Provider& provider_;
  bool is_loopback_tcp_;
  std::set<fi_addr_t> connected_;  ///< Kept only on loopback.
  Owned<fid_av> addresses_;
  Owned<fid_cq> queue_;
  Owned<fid_ep> endpoint_;
  int descriptor_ = -1;
  ByteVector name_;
  std::array<Completion, kBatch> completions_;
};

}  // namespace ferry::fabric
