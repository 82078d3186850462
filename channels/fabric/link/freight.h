#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>

#include "channels/fabric/link/endpoint.h"

namespace ferry::fabric {

/// The endpoints that carry an engine's RMA on a network provider.
///
/// libfabric has one way to stop an operation that a silent peer has left half done, in either
/// direction: to close its endpoint. So the endpoint in use is retired and replaced. It closes once
/// the operations of the other links are done, and their peers repeat those that it cut short.
class Freight {
 public:
  struct Posted : Operation {
    std::uint64_t link = 0;
    /// The link's own note of where it sent this.
    std::uint32_t destination = 0;
    bool abandoned = false;
    std::list<Posted>::iterator self{};
  };
  using Done = std::function<void(const Posted& operation, int error)>;

  Freight(const Provider& provider, Done done) : provider_(provider), done_(std::move(done)) {}

  /// The endpoint in use, which this opens if need be.
  Endpoint& endpoint();
  /// Says false to try later.
  bool start(const Rma& rma, const ByteVector& to, std::uint64_t link, std::uint32_t destination);
  /// Forgets a link's operations, and retires the endpoint in use. Gives a mark for `has_closed`.
  std::uint64_t cut_off(std::uint64_t link) noexcept;
  /// Whether every endpoint that was open at that mark has closed.
  bool has_closed(std::uint64_t mark) noexcept;

  bool poll();
  bool prepare_to_sleep(std::vector<pollfd>& descriptors);

 private:
  struct Generation {
    Generation(const Provider& provider, std::uint64_t its_number);
    ~Generation();
    void end_reads();

    std::uint64_t number;
    bool binds_memory;
    bool is_tcp;
    std::map<ByteVector, fi_addr_t> addresses{};
    std::list<Posted> operations{};
    Endpoint endpoint;
  };

  const Provider& provider_;
  Done done_;
  std::list<Generation> generations_;
  std::uint64_t current_ = 1;
};

}  // namespace ferry::fabric
