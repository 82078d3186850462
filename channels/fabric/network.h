#pragma once

#include <memory>

#include "channels/fabric/node.h"
#include "ferry/network.h"

namespace ferry::fabric {

/// The application's calls.
class FabricNetwork final : public Network {
 public:
  explicit FabricNetwork(std::shared_ptr<Node> node) : node_(std::move(node)) {}
  virtual ~FabricNetwork() = default;

  NetworkAddress address() const override;
  Export export_region(const Buffer& buffer, Access access, Mapping mapping) override;
  Buffer import_region(const RegionHandle& handle) override;
  Counter export_counter(const std::vector<NetworkAddress>& senders) override;
  std::shared_ptr<const Arrival> import_counter(const CounterHandle& handle) override;
  void accept_reduction(const Reduction& reduction) override;

 private:
  Ipc* ipc() const;
  Buffer import_own(const RegionTicket& ticket);

  std::shared_ptr<Node> node_;
};

}  // namespace ferry::fabric
