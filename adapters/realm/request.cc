#include "adapters/realm/request.h"

#include <algorithm>

namespace ferry::realm {
namespace {

/// Realm shows an operation's plan only to classes derived from it.
struct Operation : Realm::TransferOperation {
  struct Description : Realm::TransferDesc {
    using TransferDesc::graph;
    using TransferDesc::indirects;
  };

  using TransferOperation::xd_ids;
  using TransferOperation::xd_trackers;

  /// `desc` is a reference, to which no pointer to member can point.
  __attribute__((no_sanitize("vptr"))) static const Realm::TransferDesc& description_of(
      const TransferOperation& operation) {
    return static_cast<const Operation&>(operation).desc;
  }
  static const Realm::TransferGraph& graph_of(const TransferOperation& operation) {
    return description_of(operation).*&Description::graph;
  }
};

struct Indirection : Realm::IndirectionInfoBase {
  using IndirectionInfoBase::aliasing_possible;
};

}  // namespace

Kind Request::kind() const {
  if (inputs.empty()) return Kind::fill;
  if (inputs[0].indirect_port_idx >= 0) return Kind::gather;
  if (outputs[0].indirect_port_idx >= 0) return Kind::scatter;
  return reduction.id != 0 ? Kind::reduction : Kind::copy;
}

const Realm::XferDesPortInfo& Request::direct_port() const {
  return inputs.empty() ? outputs[0] : inputs.back();
}

bool Request::promises_distinct_indices() const {
  const auto& all = Operation::description_of(*operation).*&Operation::Description::indirects;
  const auto& output = Operation::graph_of(*operation).xd_nodes[position()].outputs[0];
  const auto& indices =
      static_cast<const Realm::IndirectionInfoBase&>(*all[output.indirect.ind_idx]);
  return !(indices.*&Indirection::aliasing_possible);
}

std::size_t Request::position() const {
  const std::vector<Realm::XferDesID>& guids = operation->*&Operation::xd_ids;
  return std::ranges::find(guids, guid) - guids.begin();
}

bool Request::is_last_for(const Realm::XferDesFactory& factory) const {
  const auto later = std::span(Operation::graph_of(*operation).xd_nodes).subspan(position() + 1);
  return std::ranges::none_of(later, [&](const auto& node) { return node.factory == &factory; });
}

void Request::finish() const {
  for (const auto* ports : {&inputs, &outputs}) {
    for (const Realm::XferDesPortInfo& port : *ports) delete port.iter;
  }
  // As `notify_xd_completion` does, but that needs an `XferDes`, which Ferry has no use for.
  std::exchange((operation->*&Operation::xd_trackers)[position()], nullptr)->mark_finished(true);
}

bool Request::hand_on() const {
  Realm::ChannelCopyInfo route(inputs.empty() ? Realm::Memory::NO_MEMORY : inputs[0].mem,
                               outputs[0].mem);
  const bool indirect = inputs.size() > 1;
  const Realm::NodeID node = Realm::Network::my_node_id;
  const Realm::XferDesFactory* own = Operation::graph_of(*operation).xd_nodes[position()].factory;
  Realm::XferDesFactory* best = nullptr;
  std::uint64_t least = 0;
  for (Realm::Channel* channel : Realm::get_runtime()->nodes[node].dma_channels) {
    // The ports were made for a channel that reads the indices where they are, one by one.
    if (indirect && (channel->needs_wrapping_iterator() ||
                     !channel->supports_indirection_memory(inputs[1].mem))) {
      continue;
    }
    const std::uint64_t cost =
        channel->supports_path(route, 0, 0, reduction.id, 0, nullptr, nullptr);
    if (cost == 0 || (best != nullptr && cost >= least) || channel->get_factory() == own) continue;
    best = channel->get_factory();
    least = cost;
  }
  if (best == nullptr) return false;
  best->create_xfer_des(reinterpret_cast<std::uintptr_t>(operation), node, node, guid, inputs,
                        outputs, priority, reduction, fill_value.data(), fill_value.size(),
                        fill_bytes);
  return true;
}

}  // namespace ferry::realm
