#pragma once

#include <realm/transfer/channel.h>

#include <map>
#include <mutex>
#include <vector>

#include "adapters/realm/memories.h"
#include "adapters/realm/mover.h"
#include "adapters/realm/workers.h"

namespace ferry::realm {

/// Ferry as one of Realm's DMA channels. It lists no paths, so other nodes never choose it, and
/// every request comes from an operation in this process.
class Channel final : public Realm::Channel, private Realm::XferDesFactory {
 public:
  /// Throws `Error` if the options cannot be met.
  Channel(Realm::RuntimeImpl& runtime, EngineOptions options);

  Engine& engine() { return workers_.engine(); }
  Counters counters() const { return mover_.counters(); }

 private:
  std::uint64_t supports_path(Realm::ChannelCopyInfo route, Realm::CustomSerdezID from_serdez,
                              Realm::CustomSerdezID to_serdez, Realm::ReductionOpID reduction,
                              std::size_t bytes, const std::vector<std::size_t>* from_fragments,
                              const std::vector<std::size_t>* to_fragments,
                              Realm::XferDesKind* kind_out, unsigned* bandwidth_out,
                              unsigned* latency_out) override;
  bool takes_indices(const Realm::ChannelCopyInfo& route) const;
  // With these, indices come straight from their instance.
  bool supports_indirection_memory(Realm::Memory memory) const override {
    return memories_.has(memory);
  }
  Realm::Memory suggest_ib_memories() const override { return Realm::Memory::NO_MEMORY; }

  Realm::XferDesFactory* get_factory() override { return this; }
  bool needs_release() override { return false; }
  void create_xfer_des(std::uintptr_t operation, Realm::NodeID launch_node,
                       Realm::NodeID target_node, Realm::XferDesID guid,
                       const std::vector<Realm::XferDesPortInfo>& inputs,
                       const std::vector<Realm::XferDesPortInfo>& outputs, int priority,
                       Realm::XferDesRedopInfo reduction, const void* fill_data,
                       std::size_t fill_size, std::size_t fill_total) override;
  /// On the calling thread, and not on a worker.
  bool starts_at_once(const Request& request) const;
  /// All the requests of the operation once this is its last, and until then none.
  std::vector<Request> collect(Request request);
  void shutdown() override;

  // Only an `XferDes` calls these, and this channel makes none.
  long submit(Realm::Request** /*requests*/, long /*count*/) override { return 0; }
  void pull() override {}
  long available() override { return 0; }
  void enqueue_ready_xd(Realm::XferDes* /*descriptor*/) override {}
  void wakeup_xd(Realm::XferDes* /*descriptor*/) override {}

  Realm::Logger log_{"ferry"};
  Workers workers_;
  Memories memories_;
  Mover mover_;
  std::mutex mutex_;
  std::map<const Realm::TransferOperation*, std::vector<Request>> collected_;
};

}  // namespace ferry::realm
