#include "channels/hip/device.h"

#include <array>
#include <cstdio>

namespace ferry::hip {

Device::Device(int number, Memory memory) : number_(number), memory_(memory) {
  hipDeviceProp_t properties{};
  check(hipGetDeviceProperties(&properties, number), "describe a device");
  model_ = properties.name;
  uuid_ = uuid_of(number, properties);
  raises_flags_ = can_raise_flags(properties);
  bytes_ = properties.totalGlobalMem;
  most_pitch_ = static_cast<std::int64_t>(properties.memPitch);
  limits_ = {.multiprocessors = properties.multiProcessorCount,
             .l2_bytes = static_cast<std::size_t>(properties.l2CacheSize),
             .shared_bytes_per_block = properties.sharedMemPerBlock};
  std::array<char, 32> address{};
  std::snprintf(address.data(), address.size(), "%04x:%02x:%02x.0", properties.pciDomainID,
                properties.pciBusID, properties.pciDeviceID);
  pci_address_ = address.data();
  neighbour(memory).place = Place::here;
}

void Device::reach_if_possible(const Device& peer) {
  if (&peer == this) return;
  int possible = 0;
  check(hipDeviceCanAccessPeer(&possible, number_, peer.number_), "ask about peer access");
  if (possible != 0) neighbour(peer.memory_) = {.place = Place::peer, .number = peer.number_};
}

void Device::enable_peer(Memory memory) {
  Neighbour& peer = neighbours_[memory.id];
  if (peer.enabled) return;
  // It stays on after the engine has gone, since the process may have come to rely on it.
  const hipError_t result = hipDeviceEnablePeerAccess(peer.number, 0);
  forget_error();
  if (result != hipErrorPeerAccessAlreadyEnabled) check(result, "enable peer access");
  peer.enabled = true;
}

bool Device::check_if_lost() {
  within([&] {
    const hipError_t result = query_stream(nullptr);
    if (result != hipSuccess && result != hipErrorNotReady) lost_ = true;
  });
  return lost();
}

Device::Neighbour& Device::neighbour(Memory memory) {
  if (memory.id >= neighbours_.size()) neighbours_.resize(memory.id + 1);
  return neighbours_[memory.id];
}

}  // namespace ferry::hip
