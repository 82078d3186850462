#pragma once

// The few things that AMD's and NVIDIA's runtimes do differently.

#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>

#include "channels/hip/handles.h"

namespace ferry::hip {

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

/// For releasing and polling, which must go on even if the device can no longer be made current.
/// `call` does not throw.
template <class Call>
void within_device(int device, const Call& call) noexcept {
  try {
    const DeviceScope scope(device);
    call();
  } catch (const std::exception&) {
    call();
  }
}

using Uuid = std::array<char, 16>;
/// Zeros if the driver has none.
Uuid uuid_of(int device, const hipDeviceProp_t& properties);

/// What the runtime knows of an address.
struct Whereabouts {
  enum class Kind : std::uint8_t { pageable, managed, pinned, device };

  Kind kind = Kind::pageable;
  int device = 0;        ///< Of device memory.
  bool aliased = false;  ///< Whether devices know pinned memory by another address.
  /// The allocation around it, or a size of 0 if that is not known.
  std::uintptr_t begin = 0;
  std::size_t size = 0;

  bool is_on(int number) const { return kind == Kind::device && device == number; }
};

/// Creates no context. Throws `Error` if the driver cannot tell.
Whereabouts whereabouts(const void* address);

/// Whether a store to pinned memory that follows a system-wide fence shows that all earlier writes
/// are visible everywhere. If not, only an event does.
bool can_raise_flags(const hipDeviceProp_t& properties);
/// Has a stream make such a store after its earlier work, and says whether the driver could.
bool write_after(hipStream_t stream, std::uint64_t* flag, std::uint64_t value);

/// Has a stream wait until a word from `allocate_gate` is at least `value`.
void wait_until_at_least(hipStream_t stream, std::uint64_t* word, std::uint64_t value);
/// Throws `Error` unless the driver was started so that such a wait stalls no other stream.
void check_hold_settings();
bool is_capturing(hipStream_t stream);

#ifdef FERRY_HIP_ON_CUDA
using GateWord = PinnedPointer<std::uint64_t>;
#else
using GateWord = DevicePointer<std::uint64_t>;
#endif

/// A word that the host and kernels reach, and that a stream can wait on, for the current device.
GateWord allocate_gate();

}  // namespace ferry::hip
