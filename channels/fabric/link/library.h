#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

#include <array>
#include <csignal>
#include <string>

namespace ferry::fabric {

/// While it lives, libfabric may run. Afterwards the signal handlers that its providers and their
/// libraries installed are replaced by the ones that were there.
class SignalKeeper {
 public:
  SignalKeeper();
  ~SignalKeeper();
  SignalKeeper(const SignalKeeper&) = delete;
  SignalKeeper& operator=(const SignalKeeper&) = delete;

 private:
  std::array<struct sigaction, 32> kept_{};
};

/// The functions that libfabric exports. Every other call goes through the objects that they make,
/// so a library that wraps these can inject any fault.
struct Library {
  /// Throws `Error` if it cannot be loaded. It is never unloaded.
  explicit Library(const std::string& name);

  /// Throws `Error` for a negative result.
  void check(long result, const char* call) const;
  std::string describe(long error, const char* call) const;

  decltype(&fi_getinfo) getinfo;
  decltype(&fi_dupinfo) dupinfo;
  decltype(&fi_freeinfo) freeinfo;
  decltype(&fi_fabric) fabric;
  decltype(&fi_strerror) strerror;
};

}  // namespace ferry::fabric
