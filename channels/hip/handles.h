#pragma once

// The driver's errors as exceptions, and its handles as owners.

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <type_traits>
#include <vector>

#include "ferry/device/hip.h"
#include "ferry/status.h"

namespace ferry::hip {

inline std::uintptr_t bits_of(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address);
}

/// Clears the thread's last error, so that it is not blamed on a later launch.
inline void forget_error() { static_cast<void>(hipGetLastError()); }
/// The error of a failed attempt to do `what`.
Error error_of(hipError_t result, const char* what);

inline void check(hipError_t result, const char* what) {
  if (result == hipSuccess) return;
  forget_error();
  throw error_of(result, what);
}

/// The same, for an attempt to `verb` so many bytes `of` something.
void check(hipError_t result, const char* verb, std::size_t size, const char* of = "");

/// Like `hipStreamQuery`, but gives an error only if it persists, as that of a lost context does.
hipError_t query_stream(hipStream_t stream);

/// Nothing can be done about a failure to release.
template <auto Release>
struct Releaser {
  template <class Handle>
  void operator()(Handle handle) const {
    if (Release(handle) != hipSuccess) forget_error();
  }
};

/// Waits for a stream's work, which may use memory that is freed next, and destroys it.
hipError_t finish_stream(hipStream_t stream);

using OwnedStream = std::unique_ptr<std::remove_pointer_t<hipStream_t>, Releaser<finish_stream>>;
using OwnedEvent = std::unique_ptr<std::remove_pointer_t<hipEvent_t>, Releaser<hipEventDestroy>>;
using OwnedPool = std::unique_ptr<std::remove_pointer_t<hipMemPool_t>, Releaser<hipMemPoolDestroy>>;
/// Freeing these waits for the device.
template <class T>
using DevicePointer = std::unique_ptr<T, Releaser<hipFree>>;
template <class T>
using PinnedPointer = std::unique_ptr<T, Releaser<hipHostFree>>;

/// Atomics on 1- and 2-byte values swap the whole 32-bit word that holds them.
inline constexpr std::size_t kAllocationUnit = 4;

// These act on the current device.
OwnedStream make_stream(bool urgent);
OwnedEvent make_event();
void* allocate_on_device(std::size_t size);
/// Every device reaches it, at the same address.
void* allocate_pinned(std::size_t size);

/// Streams that were made ahead of need, because making one may wait for the whole device. It is
/// thread-safe, and its device must be current.
class StreamStock {
 public:
  void add(bool urgent, std::size_t count);
  /// One from the stock, or else a new one.
  OwnedStream take(bool urgent);
  void clear();

 private:
  std::mutex mutex_;
  std::array<std::vector<OwnedStream>, 2> by_urgency_;
};

}  // namespace ferry::hip
