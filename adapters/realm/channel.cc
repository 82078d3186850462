#include "adapters/realm/channel.h"

#include <realm/transfer/lowlevel_dma.h>

#include <algorithm>

namespace ferry::realm {
namespace {

/// The lowest quote wins, and Realm's own channels claim more than any memory delivers.
constexpr std::uint64_t kWinningQuote = 1;
constexpr std::uint64_t kDeclined = 0;
/// So many boxes are planned sooner than a worker wakes, which takes 25 to 40 microseconds.
constexpr std::size_t kBoxesAtOnce = 64;

/// Realm counts fragments for each rank of copy, and last of all those that are not affine, such as
/// CUDA arrays. For an indirect transfer it gives one number only.
bool is_affine(const std::vector<std::size_t>* fragments) {
  return fragments == nullptr || fragments->size() < 2 || fragments->back() == 0;
}

const Realm::Node& this_node(const Realm::RuntimeImpl& runtime) {
  return runtime.nodes[Realm::Network::my_node_id];
}

EngineOptions for_node(const Realm::Node& node, EngineOptions options) {
  if (uses_gpus(node)) {
    // The others may be other ranks', where pinning memory would make a context.
    options.devices = gpus_of(node, options);
  } else if (!options.plugins) {
    options.plugins.emplace();
  }
  return options;
}

}  // namespace

Channel::Channel(Realm::RuntimeImpl& runtime, EngineOptions options)
    : Realm::Channel(Realm::XFER_NONE),
      workers_(runtime.bgwork, for_node(this_node(runtime), std::move(options))),
      memories_(this_node(runtime), engine()),
      mover_(engine(), memories_, log_) {
  if (!uses_gpus(this_node(runtime)) || engine().device_count() != 0) return;
  for (const std::string& note : engine().notes()) {
    log_.warning() << "GPU transfers are left to Realm: " << note;
  }
}

std::uint64_t Channel::supports_path(
    Realm::ChannelCopyInfo route, Realm::CustomSerdezID from_serdez,
    Realm::CustomSerdezID to_serdez, Realm::ReductionOpID reduction, std::size_t /*bytes*/,
    const std::vector<std::size_t>* from_fragments, const std::vector<std::size_t>* to_fragments,
    Realm::XferDesKind* kind_out, unsigned* /*bandwidth_out*/, unsigned* /*latency_out*/) {
  const bool is_fill = !route.src_mem.exists();
  const bool takes = route.is_direct && from_serdez == 0 && to_serdez == 0 &&
                     (is_fill || memories_.has(route.src_mem)) && memories_.has(route.dst_mem) &&
                     (reduction == 0 || memories_.has_on_host(route.dst_mem)) &&
                     is_affine(from_fragments) && is_affine(to_fragments) &&
                     (route.addr_size == 0 || takes_indices(route));
  if (!takes) return kDeclined;
  if (kind_out != nullptr) *kind_out = kind;
  return kWinningQuote;
}

bool Channel::takes_indices(const Realm::ChannelCopyInfo& route) const {
  // Realm's cache of paths would reuse this answer for the indirect transfers that are declined.
  return Realm::Config::path_cache_lru_size == 0 && route.num_spaces == 1 && !route.is_ranges &&
         !route.oor_possible && memories_.has(route.ind_mem);
}

void Channel::create_xfer_des(std::uintptr_t operation, Realm::NodeID /*launch_node*/,
                              Realm::NodeID /*target_node*/, Realm::XferDesID guid,
                              const std::vector<Realm::XferDesPortInfo>& inputs,
                              const std::vector<Realm::XferDesPortInfo>& outputs, int priority,
                              Realm::XferDesRedopInfo reduction, const void* fill_data,
                              std::size_t fill_size, std::size_t fill_total) {
  std::vector<Request> requests =
      collect({.operation = reinterpret_cast<Realm::TransferOperation*>(operation),
               .guid = guid,
               .inputs = inputs,
               .outputs = outputs,
               .priority = priority,
               .reduction = reduction,
               .fill_value = {static_cast<const std::byte*>(fill_data), fill_size},
               .fill_bytes = fill_total});
  if (requests.empty()) return;
  if (starts_at_once(requests[0])) return mover_.start(std::move(requests));
  workers_.defer([this, all = std::move(requests)]() mutable { mover_.start(std::move(all)); });
}

bool Channel::starts_at_once(const Request& request) const {
  if (Reader::boxes_of(request) > kBoxesAtOnce) return false;
  // A GPU needs a worker anyway, to see it finish. If that one also launches, the caller goes on to
  // its next call: on an H100, the 26 copies of a halo take 510 microseconds, not 680.
  const auto on_host = [&](const Realm::XferDesPortInfo& port) {
    return memories_.has_on_host(port.mem);
  };
  return workers_.include_this_thread() ||
         (std::ranges::all_of(request.inputs, on_host) && on_host(request.outputs[0]));
}

std::vector<Request> Channel::collect(Request request) {
  const bool is_last = request.is_last_for(*this);
  const std::lock_guard lock(mutex_);
  const auto entry = collected_.try_emplace(request.operation).first;
  entry->second.push_back(std::move(request));
  return is_last ? std::move(collected_.extract(entry).mapped()) : std::vector<Request>();
}

void Channel::shutdown() {
  const Counters all = counters();
  log_.info() << "copies=" << all.copies << " fills=" << all.fills
              << " reductions=" << all.reductions << " gathers=" << all.gathers
              << " scatters=" << all.scatters << " bytes=" << all.bytes
              << " handed_back=" << all.handed_back;
}

}  // namespace ferry::realm
