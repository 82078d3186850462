#include "channels/hip/handles.h"

#include <string>

#include "ferry/detail/arithmetic.h"

namespace ferry::hip {

Error error_of(hipError_t result, const char* what) {
  return {result == hipErrorOutOfMemory ? Code::out_of_memory : Code::device_error,
          std::string("HIP could not ") + what + ": " + hipGetErrorString(result)};
}

void check(hipError_t result, const char* verb, std::size_t size, const char* of) {
  if (result == hipSuccess) return;
  forget_error();
  throw error_of(result, (verb + (' ' + std::to_string(size)) + " bytes" + of).c_str());
}

hipError_t query_stream(hipStream_t stream) {
  hipError_t result = hipStreamQuery(stream);
  if (result != hipSuccess && result != hipErrorNotReady) result = hipStreamQuery(stream);
  forget_error();
  return result;
}

hipError_t finish_stream(hipStream_t stream) {
  if (hipStreamSynchronize(stream) != hipSuccess) forget_error();
  return hipStreamDestroy(stream);
}

OwnedStream make_stream(bool urgent) {
  int least = 0;
  int greatest = 0;
  if (urgent) check(hipDeviceGetStreamPriorityRange(&least, &greatest), "list stream priorities");
  hipStream_t stream = nullptr;
  check(hipStreamCreateWithPriority(&stream, hipStreamNonBlocking, greatest), "create a stream");
  return OwnedStream(stream);
}

OwnedEvent make_event() {
  hipEvent_t event = nullptr;
  // Unless asked for more, AMD promises only that the device itself sees the work before an event.
  check(hipEventCreateWithFlags(&event, hipEventDisableTiming | hipEventReleaseToSystem),
        "create an event");
  return OwnedEvent(event);
}

void* allocate_on_device(std::size_t size) {
  void* address = nullptr;
  check(hipMalloc(&address, detail::round_up(static_cast<std::int64_t>(size), kAllocationUnit)),
        "allocate", size, " of device memory");
  return address;
}

void* allocate_pinned(std::size_t size) {
  constexpr unsigned kFlags = hipHostMallocPortable | hipHostMallocMapped | hipHostMallocCoherent;
  void* address = nullptr;
  check(hipHostMalloc(&address, size, kFlags), "allocate", size, " of pinned memory");
  return address;
}

void StreamStock::add(bool urgent, std::size_t count) {
  const std::lock_guard lock(mutex_);
  for (; count > 0; --count) by_urgency_[urgent ? 1 : 0].push_back(make_stream(urgent));
}

OwnedStream StreamStock::take(bool urgent) {
  const std::lock_guard lock(mutex_);
  std::vector<OwnedStream>& spare = by_urgency_[urgent ? 1 : 0];
  if (spare.empty()) return make_stream(urgent);
  OwnedStream stream = std::move(spare.back());
  spare.pop_back();
  return stream;
}

void StreamStock::clear() {
  const std::lock_guard lock(mutex_);
  by_urgency_ = {};
}

}  // namespace ferry::hip
