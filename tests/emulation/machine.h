#pragma once

// The state behind the emulated calls. Like a real runtime's, there is one in a process.

#include <hip/hip_runtime.h>

#include <bitset>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "tests/emulation/control.h"
#include "tests/emulation/guarded_pages.h"

namespace ferry::emulation {

inline constexpr int kMaxDevices = 8;
inline constexpr std::size_t kDeviceBytes = std::size_t{16} << 30;
inline constexpr std::size_t kMaxPitch = (std::size_t{1} << 31) - 1;

/// A bit for each device, and one for what each has opened of other processes' memory.
using DeviceSet = std::bitset<2 * kMaxDevices>;
constexpr int opened_by(int device) { return kMaxDevices + device; }

using Lock = std::unique_lock<std::mutex>;

/// The moment when a stream has finished its first `count` operations.
struct Event {
  std::shared_ptr<Stream> stream{};
  std::uint64_t count = 0;

  bool reached() const;
};

struct Operation {
  std::optional<Event> after{};
  std::function<bool()> until{};  ///< A condition on host memory, which must be polled.
  DeviceSet reaches{};            ///< Whose memory it may touch.
  bool is_kernel = false;
  std::function<void()> run{};
  std::function<void()> clean_up{};  ///< Runs under the lock, on a crashed device too.

  bool ready() const { return (!after || after->reached()) && (!until || until()); }
};

struct Stream : std::enable_shared_from_this<Stream> {
  int device = 0;
  bool destroyed = false;
  std::deque<Operation> pending;
  std::uint64_t finished = 0;

  Event tail() { return {shared_from_this(), finished + pending.size()}; }
};

inline bool Event::reached() const { return !stream || stream->finished >= count; }

struct Allocation {
  std::size_t size = 0;
  std::optional<int> device{};            ///< Nothing for host memory.
  std::unique_ptr<GuardedPages> pages{};  ///< Null for registered memory.
  std::byte* on_device = nullptr;
  int file = -1;  ///< What backs the pages, once they are shared.

  // Of another process's memory.
  std::uint64_t inode = 0;
  std::optional<int> opener{};
  int opens = 0;

  /// Whose work may touch it. Nothing stands for all.
  DeviceSet realm() const {
    return device ? DeviceSet().set(opener ? opened_by(*opener) : *device) : DeviceSet();
  }
};
using Allocations = std::map<const std::byte*, Allocation>;

struct Pool {
  int device = 0;
};

struct Device {
  int wave_width = 32;
  bool has_context = false;
  bool crashed = false;
  DeviceSet peers{};
  std::shared_ptr<Stream> null_stream{};
};

struct Machine {
  std::mutex mutex;
  std::condition_variable work_added, work_finished;

  int device_count = 0;
  std::array<Device, kMaxDevices> devices;
  bool peers_possible = true;
  int multiprocessors = 0;
  int l2_bytes = 0;

  std::vector<std::shared_ptr<Stream>> streams;
  Allocations allocations;
  DeviceSet mapped;

  Resources resources;
  Counts counts;
  bool held = false;
  bool patient = false;
  std::optional<std::uint64_t> calls_to_fault, kernels_to_crash;

  Machine();
  void read_environment();

  /// The calling thread's current device, which has a context from now on.
  Device& use_device();
  /// The allocation around an address, or null.
  Allocations::value_type* find(const void* address);
  Stream& resolve(hipStream_t stream);
  std::shared_ptr<Stream> add_stream(int device);
  hipError_t enqueue(Stream& stream, Operation operation);
  hipError_t wait(Lock& lock, const Event& event);
  hipError_t query(const Event& event) const;
  /// The same for a caller who polls.
  hipError_t poll(Lock& lock, const Event& event);
  /// Waits for every stream of the given devices.
  void drain(Lock& lock, DeviceSet which);

 private:
  bool can_run(const Stream& stream) const;
  [[noreturn]] void run_streams();
  void map_only(DeviceSet which);
};

Machine& machine();
int& current_device();
/// Notes an error for `hipGetLastError`.
hipError_t remember(hipError_t error);
/// Counts down to an injected fault, and says whether it is due.
bool due(std::optional<std::uint64_t>& countdown);

/// Marks its thread as being in the emulation's own code.
class Inside {
 public:
  Inside();
  ~Inside();
  Inside(const Inside&) = delete;
  Inside& operator=(const Inside&) = delete;
};

/// Runs the body of a call that frees, selects or waits. An injected fault changes only its result.
template <class Body>
hipError_t sound_call(Body body) {
  const Inside inside;
  Lock lock(machine().mutex);
  const hipError_t result = body(machine(), lock);
  return remember(due(machine().calls_to_fault) ? hipErrorUnknown : result);
}

/// Runs the body of any other call, unless a fault is due.
template <class Body>
hipError_t call(Body body) {
  const Inside inside;
  Lock lock(machine().mutex);
  return remember(due(machine().calls_to_fault) ? hipErrorUnknown : body(machine(), lock));
}

}  // namespace ferry::emulation
