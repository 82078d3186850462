#include "ferry/network.h"

#include <bit>

#include "adapters/c/handles.h"

using namespace ferry;
using namespace ferry::c;

struct FerryExport {
  Export region;
};
struct FerryCounter {
  Counter counter;
};

namespace {

Network& network_of(FerryEngine* engine) { return network(engine_of(engine)); }

}  // namespace

FerryCode ferry_network_address(FerryEngine* engine, FerryNetworkAddress* address,
                                FerryStatus* status) {
  return give(address, "address", status,
              [&] { return std::bit_cast<FerryNetworkAddress>(network_of(engine).address()); });
}

FerryCode ferry_export_region(FerryEngine* engine, const FerryBuffer* buffer, FerryRights rights,
                              FerryRegionHandle* handle, FerryExport** region,
                              FerryStatus* status) {
  return make(region, "region", status, [&] {
    constexpr FerryRights kAll = FERRY_PEERS_WRITE | FERRY_PEERS_MAP;
    if (rights > kAll) refuse_choice("rights", rights, kAll);
    FerryRegionHandle& bytes = need(handle, "handle");
    const Buffer& opened = need(buffer, "buffer").buffer;
    Export made = network_of(engine).export_region(
        opened, (rights & FERRY_PEERS_WRITE) != 0 ? Access::read_write : Access::read,
        (rights & FERRY_PEERS_MAP) != 0 ? Mapping::allowed : Mapping::forbidden);
    bytes = std::bit_cast<FerryRegionHandle>(made.handle());
    return made;
  });
}

FerryCode ferry_export_revoke(FerryExport* region, FerryEvent** event, FerryStatus* status) {
  return give(event, "event", status,
              [&] { return handle_to(need(region, "region").region.revoke()); });
}

void ferry_export_release(FerryExport* region) { delete region; }

FerryCode ferry_import_region(FerryEngine* engine, const FerryRegionHandle* handle,
                              FerryBuffer** buffer, FerryStatus* status) {
  return make(buffer, "buffer", status, [&] {
    const auto given = std::bit_cast<RegionHandle>(need(handle, "handle"));
    return network_of(engine).import_region(given);
  });
}

FerryCode ferry_export_counter(FerryEngine* engine, const FerryNetworkAddress* senders,
                               size_t sender_count, FerryCounterHandle* handle,
                               FerryCounter** counter, FerryStatus* status) {
  return make(counter, "counter", status, [&] {
    FerryCounterHandle& bytes = need(handle, "handle");
    std::vector<NetworkAddress> addresses;
    for (const FerryNetworkAddress& sender : list(senders, sender_count, "senders")) {
      addresses.push_back(std::bit_cast<NetworkAddress>(sender));
    }
    Counter made = network_of(engine).export_counter(addresses);
    bytes = std::bit_cast<FerryCounterHandle>(made.handle());
    return made;
  });
}

FerryCode ferry_counter_value(const FerryCounter* counter, uint64_t* value, FerryStatus* status) {
  return give(value, "value", status, [&] { return need(counter, "counter").counter.value(); });
}

FerryCode ferry_counter_reached(const FerryCounter* counter, uint64_t count, FerryEvent** event,
                                FerryStatus* status) {
  return give(event, "event", status,
              [&] { return handle_to(need(counter, "counter").counter.reached(count)); });
}

void ferry_counter_release(FerryCounter* counter) { delete counter; }

FerryCode ferry_import_counter(FerryEngine* engine, const FerryCounterHandle* handle,
                               FerryArrival** arrival, FerryStatus* status) {
  return make(arrival, "arrival", status, [&] {
    const auto given = std::bit_cast<CounterHandle>(need(handle, "handle"));
    return network_of(engine).import_counter(given);
  });
}

void ferry_arrival_release(FerryArrival* arrival) { delete arrival; }

FerryCode ferry_accept_reduction(FerryEngine* engine, const FerryReduction* reduction,
                                 FerryStatus* status) {
  return guarded(status, [&] {
    const Reduction& accepted = need(reduction, "reduction").reduction;
    network_of(engine).accept_reduction(accepted);
  });
}
