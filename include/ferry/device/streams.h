#pragma once

// Orders transfers against the caller's HIP streams, with no host thread waiting:
//
//   const Event produced = device::after(engine, gpu, stream);
//   const Event copied = engine.copy({.from = a, .to = b, .after = {produced}});
//   device::hold(engine, gpu, stream, copied, status);
//
// `gpu` is the memory of the device that the stream belongs to.

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <string>

#include "ferry/device/hip.h"
#include "ferry/engine.h"
#include "ferry/streams.h"

namespace ferry::device {
namespace detail {

inline Streams& streams_of(const Engine& engine, Memory gpu) {
  if (auto* streams = engine.extension<Streams>(gpu)) return *streams;
  throw Error(Code::invalid_argument, "`gpu` is the memory \"" + engine.memories()[gpu.id].name +
                                          "\", but streams belong to a device");
}

/// The null stream's meaning depends on how the caller's file is compiled, so it is spelled out.
inline void* handle_of(hipStream_t stream) {
#if defined(FERRY_HIP_ON_CUDA) && defined(CUDA_API_PER_THREAD_DEFAULT_STREAM)
  if (stream == nullptr) return cudaStreamPerThread;
#elif defined(HIP_API_PER_THREAD_DEFAULT_STREAM)
  if (stream == nullptr) return hipStreamPerThread;
#endif
  return stream;
}

inline Event watch(const Engine& engine, Memory gpu, void (Streams::*call)(void*, Streams::Reached),
                   void* handle) {
  const auto reached = std::make_shared<UserEvent>();
  try {
    (streams_of(engine, gpu).*call)(handle,
                                    [reached](const Status& status) { reached->trigger(status); });
  } catch (const Error& error) {
    reached->trigger(error.status());
  }
  return reached->event();
}

}  // namespace detail

/// An event that completes when the work that is on `stream` now has finished. It fails if the
/// device does, or if the engine shuts down first. A refused call gives a failed event.
inline Event after(const Engine& engine, Memory gpu, hipStream_t stream) {
  return detail::watch(engine, gpu, &Streams::watch_stream, detail::handle_of(stream));
}

/// The same, for the work that `event` stands for now. It may be recorded again or destroyed as
/// soon as the call returns.
inline Event after(const Engine& engine, Memory gpu, hipEvent_t event) {
  return detail::watch(engine, gpu, &Streams::watch_event, event);
}

/// Sets the environment variables that `hold` needs. Call it at the start of `main`: before the
/// first call of HIP, before the first engine, and before any other thread starts.
inline void allow_holds() {
  for (const auto& settings : {kCudaHoldSettings, kAmdHoldSettings}) {
    for (const auto& [name, value] : settings) setenv(name, value, 1);
  }
}

/// Makes work that is put on `stream` from now on wait until `event` completes, with success or
/// not, or until the engine shuts down. The stream then stores the `Code`, 0 for success, at
/// `status`: a word in the device's memory or in pinned memory, for the kernels that follow.
///
/// The driver does not know what a held stream waits for. So until `event` completes:
/// - No thread may make a call that stalls the whole device: `hipFree`, `hipHostFree`,
///   `hipHostUnregister`, creating a stream, loading code, or the first launch of a kernel that
///   prints, asserts or has a large stack. Dropping this engine's buffers is safe.
/// - At most 8 of the caller's streams on the device may have work on them.
///
/// Throws `Error`, and holds nothing, without `allow_holds` or past a limit in docs/streams.md.
inline void hold(const Engine& engine, Memory gpu, hipStream_t stream, const Event& event,
                 std::uint32_t* status = nullptr) {
  const Streams::Release release =
      detail::streams_of(engine, gpu).hold(detail::handle_of(stream), status);
  try {
    event.then_at_once([release](const Status& outcome) { release(outcome.code()); });
  } catch (...) {
    release(Code::out_of_memory);
    throw;
  }
}

}  // namespace ferry::device
