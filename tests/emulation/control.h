#pragma once

// What tests can ask of the emulation of HIP.
//
// One background thread runs every stream, picking among those that can go on at random. Launches
// take turns to run their blocks and threads forwards and backwards. Device memory is mapped only
// while work that may reach it runs, and every allocation lies between guard pages. Other
// processes reach shared allocations through /proc, and only from the devices that opened them.
//
// Each call of `hipGetDeviceCount`, and so each new engine, reads these variables:
//
//   FERRY_EMULATED_WAVES            The wave width of each device, or "none". Default "32,64".
//   FERRY_EMULATED_PEERS            Whether devices can reach one another. Default 1.
//   FERRY_EMULATED_MULTIPROCESSORS  Default 2.
//   FERRY_EMULATED_L2_BYTES         Default 65536.

#include <cstddef>
#include <cstdint>

#pragma GCC visibility push(default)
namespace ferry::emulation {

/// What has been created and not yet destroyed.
struct Resources {
  std::size_t allocations = 0;  ///< Of device memory and pinned memory, and registrations.
  std::size_t streams = 0;
  std::size_t events = 0;
  std::size_t pools = 0;

  friend bool operator==(const Resources&, const Resources&) = default;
};

/// Totals since the process began.
struct Counts {
  std::uint64_t launches = 0;
  std::uint64_t copies = 0;
  std::uint64_t waits = 0;  ///< Calls that wait for a device, whether or not it was busy.
};

Resources resources();
Counts counts();
/// Whether anything has been created on the device since `reset`.
bool has_context(int device);

/// While held, streams take work but run none.
void hold_streams(bool held);
/// While set, a query waits for as long as any stream can go on, so that polling makes few calls.
void poll_patiently(bool patient);
/// Makes one call fail, after `skipped` others. One that frees, selects or waits still does so.
void fail_call(std::uint64_t skipped);
/// Makes one kernel crash, after `skipped` others. Its device then fails every call until `reset`.
void crash_kernel(std::uint64_t skipped);
/// Whether a fault that was asked for has yet to happen.
bool fault_pending();
void withdraw_faults();
/// Whether the emulation itself is running on this thread. Like a driver, it never throws, so a
/// test that fails allocations must spare these.
bool inside_driver();
/// Forgets faults, contexts and enabled peers.
void reset();

}  // namespace ferry::emulation
#pragma GCC visibility pop
