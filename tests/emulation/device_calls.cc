// The calls on errors and devices.

#include <cstdio>
#include <utility>

#include "tests/emulation/grid.h"
#include "tests/emulation/machine.h"

namespace ferry::emulation {
namespace {

thread_local hipError_t last_error = hipSuccess;

bool exists(const Machine& m, int device) { return device >= 0 && device < m.device_count; }

}  // namespace

int& current_device() {
  thread_local int device = 0;
  return device;
}

hipError_t remember(hipError_t error) {
  // Some versions of HIP remember `hipErrorNotReady` too, so callers must cope with that.
  if (error != hipSuccess) last_error = error;
  return error;
}

}  // namespace ferry::emulation

inline namespace ferry_emulated_hip {

using namespace ferry::emulation;  // NOLINT(google-build-using-namespace)

const char* hipGetErrorString(hipError_t error) {
  switch (error) {
    case hipSuccess: return "no error";
    case hipErrorInvalidValue: return "invalid argument";
    case hipErrorOutOfMemory: return "out of memory";
    case hipErrorInvalidConfiguration: return "the launch is past a limit";
    case hipErrorInvalidPitchValue: return "invalid pitch";
    case hipErrorNoDevice: return "no device";
    case hipErrorInvalidDevice: return "invalid device";
    case hipErrorInvalidHandle: return "the stream belongs to another device";
    case hipErrorNotReady: return "not ready";
    case hipErrorPeerAccessAlreadyEnabled: return "peer access is already enabled";
    case hipErrorHostMemoryAlreadyRegistered: return "the memory is already registered";
    case hipErrorLaunchFailure: return "injected crash of a kernel";
    case hipErrorUnknown: break;
  }
  return "injected fault";
}

hipError_t hipGetLastError() { return std::exchange(last_error, hipSuccess); }

hipError_t hipGetDeviceCount(int* count) {
  return call([&](Machine& m, Lock&) {
    m.read_environment();
    *count = m.device_count;
    return *count > 0 ? hipSuccess : hipErrorNoDevice;
  });
}

hipError_t hipGetDevice(int* device) {
  *device = current_device();
  return hipSuccess;
}

hipError_t hipSetDevice(int device) {
  return sound_call([&](Machine& m, Lock&) {
    if (!exists(m, device)) return hipErrorInvalidDevice;
    current_device() = device;
    return hipSuccess;
  });
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device) {
  return call([&](Machine& m, Lock&) {
    if (!exists(m, device)) return hipErrorInvalidDevice;
    *properties = {.name = {},
                   .totalGlobalMem = kDeviceBytes,
                   .sharedMemPerBlock = kMaxSharedBytes,
                   .memPitch = kMaxPitch,
                   .warpSize = m.devices[device].wave_width,
                   .multiProcessorCount = m.multiprocessors,
                   .l2CacheSize = m.l2_bytes,
                   .pciDomainID = 0xffff,
                   .pciBusID = device,
                   .pciDeviceID = 0};
    std::snprintf(properties->name, sizeof properties->name, "emulation with waves of %d",
                  properties->warpSize);
    return hipSuccess;
  });
}

hipError_t hipDeviceGetUuid(hipUUID* uuid, int device) {
  *uuid = {"emulation"};
  uuid->bytes[sizeof uuid->bytes - 1] = static_cast<char>(device);
  return hipSuccess;
}

hipError_t hipDeviceCanAccessPeer(int* can, int device, int peer) {
  return call([&](Machine& m, Lock&) {
    if (!exists(m, device) || !exists(m, peer)) return hipErrorInvalidDevice;
    *can = m.peers_possible && device != peer ? 1 : 0;
    return hipSuccess;
  });
}

hipError_t hipDeviceEnablePeerAccess(int peer, unsigned /*flags*/) {
  return call([&](Machine& m, Lock&) {
    if (!exists(m, peer) || !m.peers_possible || peer == current_device()) {
      return hipErrorInvalidDevice;
    }
    DeviceSet& peers = m.use_device().peers;
    if (peers[peer]) return hipErrorPeerAccessAlreadyEnabled;
    peers.set(peer);
    m.devices[peer].has_context = true;
    return hipSuccess;
  });
}

hipError_t hipDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return call([&](Machine&, Lock&) {
    *least = 0;
    *greatest = -1;
    return hipSuccess;
  });
}

hipError_t hipDeviceSynchronize() {
  return call([](Machine& m, Lock& lock) {
    m.drain(lock, DeviceSet().set(current_device()));
    return m.use_device().crashed ? hipErrorLaunchFailure : hipSuccess;
  });
}

}  // namespace ferry_emulated_hip
