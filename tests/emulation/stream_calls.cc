// The calls on streams and events, and launches.

#include <utility>

#include "tests/emulation/grid.h"
#include "tests/emulation/machine.h"

namespace ferry::emulation {
namespace {

/// Holds a launch to the tighter of AMD's and NVIDIA's limits.
bool within_limits(const Launch& launch) {
  constexpr std::size_t kMaxParameterBytes = 4096;
  constexpr unsigned kMaxGridX = 0x7fffffff;
  constexpr unsigned kMaxGridYZ = 65535;
  constexpr unsigned kMaxBlockZ = 64;
  const auto [grid, block] = std::pair(launch.grid, launch.block);
  const std::uint64_t threads = std::uint64_t{block.x} * block.y * block.z;
  return threads >= 1 && threads <= kMaxBlockThreads && block.z <= kMaxBlockZ && grid.x >= 1 &&
         grid.y >= 1 && grid.z >= 1 && grid.x <= kMaxGridX && grid.y <= kMaxGridYZ &&
         grid.z <= kMaxGridYZ && std::uint64_t{grid.x} * block.x >> 32 == 0 &&
         launch.shared_bytes <= kMaxSharedBytes && launch.parameter_bytes <= kMaxParameterBytes;
}

}  // namespace

void enqueue(hipStream_t stream, Launch launch) {
  call([&](Machine& m, Lock&) {
    Stream& queue = m.resolve(stream);
    if (queue.device != current_device()) return hipErrorInvalidHandle;
    if (!within_limits(launch)) return hipErrorInvalidConfiguration;
    const Device& device = m.use_device();
    const bool backwards = ++m.counts.launches % 2 == 0;
    return m.enqueue(
        queue, {.reaches = DeviceSet(device.peers).set(queue.device).set(opened_by(queue.device)),
                .is_kernel = true,
                .run = [kernel = std::move(launch), width = device.wave_width, backwards] {
                  run_grid(kernel, width, backwards);
                }});
  });
}

}  // namespace ferry::emulation

inline namespace ferry_emulated_hip {

using namespace ferry::emulation;  // NOLINT(google-build-using-namespace)

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned /*flags*/) {
  return call([&](Machine& m, Lock&) {
    if (m.use_device().crashed) return hipErrorLaunchFailure;
    *stream = m.add_stream(current_device()).get();
    ++m.resources.streams;
    return hipSuccess;
  });
}

hipError_t hipStreamCreateWithPriority(hipStream_t* stream, unsigned flags, int /*priority*/) {
  return hipStreamCreateWithFlags(stream, flags);
}

hipError_t hipStreamDestroy(hipStream_t stream) {
  return sound_call([&](Machine& m, Lock&) {
    stream->destroyed = true;
    --m.resources.streams;
    return hipSuccess;
  });
}

hipError_t hipStreamIsCapturing(hipStream_t /*stream*/, hipStreamCaptureStatus* capture) {
  *capture = hipStreamCaptureStatusNone;
  return call([](Machine&, Lock&) { return hipSuccess; });
}

hipError_t hipStreamQuery(hipStream_t stream) {
  return call([&](Machine& m, Lock& lock) { return m.poll(lock, m.resolve(stream).tail()); });
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
  return sound_call([&](Machine& m, Lock& lock) { return m.wait(lock, m.resolve(stream).tail()); });
}

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned /*flags*/) {
  return call([&](Machine& m, Lock&) { return m.enqueue(m.resolve(stream), {.after = *event}); });
}

hipError_t hipStreamWaitValue64(hipStream_t stream, void* address, std::uint64_t value,
                                unsigned flags, std::uint64_t mask) {
  return call([&](Machine& m, Lock&) {
    if (flags != hipStreamWaitValueGte) return hipErrorInvalidValue;
    const auto reached = [=] {
      return (std::atomic_ref(*static_cast<std::uint64_t*>(address)).load() & mask) >= value;
    };
    return m.enqueue(m.resolve(stream), {.until = reached});
  });
}

hipError_t hipStreamWriteValue64(hipStream_t stream, void* address, std::uint64_t value,
                                 unsigned /*flags*/) {
  return call([&](Machine& m, Lock&) {
    const auto write = [=] { std::atomic_ref(*static_cast<std::uint64_t*>(address)) = value; };
    return m.enqueue(m.resolve(stream), {.reaches = m.mapped, .run = write});
  });
}

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned /*flags*/) {
  return call([&](Machine& m, Lock&) {
    if (m.use_device().crashed) return hipErrorLaunchFailure;
    *event = new Event;
    ++m.resources.events;
    return hipSuccess;
  });
}

hipError_t hipEventDestroy(hipEvent_t event) {
  return sound_call([&](Machine& m, Lock&) {
    delete event;
    --m.resources.events;
    return hipSuccess;
  });
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  return call([&](Machine& m, Lock&) {
    Stream& queue = m.resolve(stream);
    if (queue.device != current_device()) return hipErrorInvalidHandle;
    if (m.devices[queue.device].crashed) return hipErrorLaunchFailure;
    *event = queue.tail();
    return hipSuccess;
  });
}

hipError_t hipEventQuery(hipEvent_t event) {
  return call([&](Machine& m, Lock& lock) { return m.poll(lock, Event(*event)); });
}

}  // namespace ferry_emulated_hip
