#pragma once

// Errors, handles, and the few things that AMD's and NVIDIA's runtimes do differently.

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <type_traits>
#include <vector>

#include "ferry/device/hip.h"
#include "ferry/status.h"

namespace ferry::hip {

/// Clears the thread's last error, so that it is not blamed on a later launch.
inline void forget_error() { static_cast<void>(hipGetLastError()); }
/// The error of a failed attempt to do `what`.
Error error_of(hipError_t result, const char* what);

inline void check(hipError_t result, const char* what) {
  if (result == hipSuccess) return;
  forget_error();
  throw error_of(result, what);
}

/// Makes a device current on this thread, then puts back whatever was.
class DeviceScope {
 public:
  explicit DeviceScope(int device);
  ~DeviceScope();
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

 private:
#ifdef FERRY_HIP_ON_CUDA
  void* previous_ = nullptr;
#else
  int previous_ = 0;
#endif
};

/// What the runtime knows of an address.
struct Whereabouts {
  bool pinned = false;
  int device = 0;        ///< If it is not pinned host memory.
  bool aliased = false;  ///< Whether devices know it by another address.
};

/// Nothing for pageable and managed memory. Creates no context.
std::optional<Whereabouts> whereabouts(const void* address);

/// Has a stream store `value` in pinned memory once its earlier work is visible everywhere, and
/// says whether the driver could.
bool write_after(hipStream_t stream, std::uint64_t* flag, std::uint64_t value);

/// Has a stream wait until a word from `allocate_gate` is at least `value`.
void wait_until_at_least(hipStream_t stream, std::uint64_t* word, std::uint64_t value);
/// Throws `Error` unless the driver was started so that such a wait stalls no other stream.
void check_hold_settings();
bool is_capturing(hipStream_t stream);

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
#ifdef FERRY_HIP_ON_CUDA
using GateWord = PinnedPointer<std::uint64_t>;
#else
using GateWord = DevicePointer<std::uint64_t>;
#endif

// These act on the current device.
OwnedStream make_stream(bool urgent);
OwnedEvent make_event();
void* allocate_on_device(std::size_t size);
/// Every device reaches it, at the same address.
void* allocate_pinned(std::size_t size);
/// A word that the host and kernels reach, and that a stream can wait on.
GateWord allocate_gate();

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
