#include "channels/fabric/network.h"

namespace ferry::fabric {
namespace {

class ExportState final : public Export::State {
 public:
  ExportState(std::shared_ptr<Node> node, std::shared_ptr<Region> region)
      : node_(std::move(node)), region_(std::move(region)), handle_(seal(region_->ticket)) {}

  ~ExportState() override {
    const bool was_revoked = revoked_.load();
    const Event revocation = start_revoking();
    std::optional<Status> status;
    // This may be the very thread that serves the network.
    while (!(status = revocation.wait_for(kTuning.idle_nap))) node_->try_turn();
    if (status->ok() || was_revoked) return;
    const Hub::Entry entry(*node_);
    node_->keep(node_->promise(), *status);  // Nobody sees this one, so it is reported.
  }

  const RegionHandle& handle() const override { return handle_; }
  Event revoke() override { return start_revoking(); }

 private:
  Event start_revoking() {
    revoked_.store(true);
    const Hub::Entry entry(*node_);
    return node_->estate.exports.revoke(*region_);
  }

  std::shared_ptr<Node> node_;
  std::shared_ptr<Region> region_;
  RegionHandle handle_;
  std::atomic<bool> revoked_ = false;
};

class CounterState final : public Counter::State {
 public:
  explicit CounterState(std::shared_ptr<Node> node) : node_(std::move(node)) {
    const Hub::Entry entry(*node_);
    node_->check_running();
    tally_ = node_->estate.counters.add();
    handle_ = seal(CounterTicket{node_->contact(), tally_->key});
    node_->expect_clients();
  }
  ~CounterState() override {
    const Hub::Entry entry(*node_);
    node_->estate.counters.remove(*tally_);
  }

  void watch(const Contact& sender) {
    const Hub::Entry entry(*node_);
    const bool own = sender.engine == node_->engine();
    node_->estate.counters.watch(*tally_, sender.engine, own ? nullptr : node_->client_for(sender));
  }

  const CounterHandle& handle() const override { return handle_; }
  std::uint64_t value() const override {
    const Hub::Entry entry(*node_);
    return tally_->value;
  }
  Event reached(std::uint64_t count) override {
    const Hub::Entry entry(*node_);
    return node_->estate.counters.reached(*tally_, count);
  }

 private:
  std::shared_ptr<Node> node_;
  std::shared_ptr<Tally> tally_;
  CounterHandle handle_;
};

class ImportedCounter final : public Arrival {
 public:
  /// `client` is null for one of the engine's own.
  ImportedCounter(std::shared_ptr<Node> node, std::shared_ptr<Client> client, Key key)
      : route_{std::move(node), std::move(client), key} {}

  Event announce(const Event& transfer) const override {
    Promise promise;
    if (const Hub::Entry entry(*route_.node); true) promise = route_.node->promise();
    Event told = promise->event();
    transfer.then_at_once(
        [route = route_, kept = std::move(promise)](const Status& status) mutable {
          route.tell(outcome_of(status), std::move(kept));
        });
    return told;
  }

 private:
  struct Route {
    std::shared_ptr<Node> node;
    std::shared_ptr<Client> client;
    Key key;

    void tell(const std::string& outcome, Promise promise) const {
      const Hub::Entry entry(*node);
      if (client) return client->signal(key, outcome, std::move(promise));
      Tally* tally = node->estate.counters.find(key);
      if (tally != nullptr) node->estate.counters.count(*tally, outcome);
      node->keep(
          std::move(promise),
          tally != nullptr ? Status() : Status(Code::peer_error, "the counter no longer exists"));
    }
  };

  Route route_;
};

/// What an imported buffer owns.
class Lease {
 public:
  explicit Lease(std::shared_ptr<Node> node) : node_(std::move(node)) {}
  ~Lease() {
    if (!region_) return;
    mapping_.reset();
    const Hub::Entry entry(*node_);
    if (maps_) --region_->mappings;
    node_->imports.drop_buffer(*region_);
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

  /// Gives the address of the region here.
  std::byte* take(const RegionTicket& ticket, bool would_map) {
    const Hub::Entry entry(*node_);
    node_->check_running();
    const std::shared_ptr<Client> client = node_->client_for(ticket.owner);
    region_ = node_->imports.add_buffer(ticket);
    if (region_->client == nullptr) client->attach(region_, would_map);
    return region_->range.begin();
  }

  /// Nothing if the region has to go through the network after all.
  std::optional<Ipc::Mapping> map(Ipc& ipc) {
    std::optional<IpcHandle> handle;
    node_->await([&] {
      if (region_->is_usable() && !region_->granted) return false;
      if (region_->is_usable()) handle = region_->ipc;
      maps_ = handle.has_value();
      region_->mappings += maps_ ? 1 : 0;
      return true;
    });
    if (!handle) return {};
    try {
      if (ipc.memory_of(*handle)) {
        Ipc::Mapping mapping = ipc.open(*handle);
        mapping_ = mapping.bytes;
        return mapping;
      }
    } catch (const Error&) {
      // The driver refuses between some containers.
    }
    const Hub::Entry entry(*node_);
    maps_ = false;
    if (--region_->mappings == 0 && region_->client != nullptr) {
      region_->ipc.reset();
      region_->client->post(Detach{region_->serial(), true});
      region_->client->review(*region_);
    }
    return {};
  }

 private:
  std::shared_ptr<Node> node_;
  std::shared_ptr<Import> region_;
  std::shared_ptr<void> mapping_;
  bool maps_ = false;
};

Access access_of(const RegionTicket& ticket) {
  return ticket.writable ? Access::read_write : Access::read;
}

}  // namespace

Ipc* FabricNetwork::ipc() const {
  return static_cast<Ipc*>(node_->services().extension(Ipc::kName));
}

NetworkAddress FabricNetwork::address() const { return seal(node_->contact()); }

Export FabricNetwork::export_region(const Buffer& buffer, Access access, Mapping mapping) {
  const Memory memory = buffer.memory();
  if (memory.id >= node_->memories().size() || is_far((*node_)[memory].kind)) {
    throw Error(Code::invalid_argument, "only host and GPU memory can be exported, not memory " +
                                            std::to_string(memory.id));
  }
  if (buffer.data() == nullptr && buffer.size() != 0) {
    throw Error(Code::invalid_argument,
                "cannot export " + std::to_string(buffer.size()) + " bytes at a null address");
  }
  if (access == Access::read_write && buffer.access() == Access::read) {
    throw Error(Code::invalid_argument, "a read-only buffer cannot be exported for writing");
  }
  std::optional<IpcHandle> shared;
  if (mapping == Mapping::allowed && (*node_)[memory].kind == MemoryKind::device &&
      buffer.size() != 0 && ipc() != nullptr) {
    if (const auto found = ipc()->share(buffer.data(), buffer.size())) shared = found->handle;
  }
  const Hub::Entry entry(*node_);
  node_->check_running();
  node_->expect_clients();
  return Export(std::make_unique<ExportState>(
      node_, node_->estate.exports.add(buffer, access, shared, node_->contact())));
}

Buffer FabricNetwork::import_own(const RegionTicket& ticket) {
  const Hub::Entry entry(*node_);
  const std::shared_ptr<Region> region = node_->estate.exports.find(ticket.key);
  if (!region) throw Error(Code::invalid_argument, "this engine has revoked the region");
  return Buffer::adopt({region->owner, region->bytes},
                       static_cast<std::size_t>(region->ticket.size), region->memory,
                       access_of(region->ticket));
}

Buffer FabricNetwork::import_region(const RegionHandle& handle) {
  const RegionTicket ticket = unseal(handle);
  if (ticket.owner.engine == node_->engine()) return import_own(ticket);
  Ipc* const mapper = ticket.mappable ? ipc() : nullptr;
  const auto lease = std::make_shared<Lease>(node_);
  std::byte* address = lease->take(ticket, mapper != nullptr);
  if (const auto mapping = mapper != nullptr ? lease->map(*mapper) : std::nullopt) {
    return Buffer::adopt({lease, mapping->bytes.get()}, mapping->size, mapping->memory,
                         access_of(ticket));
  }
  return Buffer::adopt({lease, address}, static_cast<std::size_t>(ticket.size), node_->remote(),
                       access_of(ticket));
}

Counter FabricNetwork::export_counter(const std::vector<NetworkAddress>& senders) {
  auto state = std::make_unique<CounterState>(node_);
  for (const NetworkAddress& sender : senders) state->watch(unseal(sender));
  return Counter(std::move(state));
}

std::shared_ptr<const Arrival> FabricNetwork::import_counter(const CounterHandle& handle) {
  const CounterTicket ticket = unseal(handle);
  const Hub::Entry entry(*node_);
  node_->check_running();
  std::shared_ptr<Client> client;
  if (ticket.owner.engine != node_->engine()) {
    client = node_->client_for(ticket.owner);
    client->signal(ticket.key, {}, nullptr);
  } else if (Tally* tally = node_->estate.counters.find(ticket.key)) {
    node_->estate.counters.watch(*tally, node_->engine(), nullptr);
  }
  return std::make_shared<ImportedCounter>(node_, std::move(client), ticket.key);
}

void FabricNetwork::accept_reduction(const Reduction& reduction) {
  if (!reduction) throw Error(Code::invalid_argument, "the default reduction only stores");
  const Hub::Entry entry(*node_);
  node_->estate.plans.accept(reduction);
}

}  // namespace ferry::fabric
