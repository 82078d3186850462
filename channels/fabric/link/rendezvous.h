#pragma once

// How two engines on one machine find each other: a socket in the abstract namespace, named after
// the owner. It passes one file, wakes a sleeper, and shows at once when a process has gone.

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>

#include "channels/fabric/link/system.h"

namespace ferry::fabric {

/// "ferry-" and the number, always of the same length.
std::string name_after(std::uint64_t number);

/// No call waits. They throw `Error` on failure.
class LocalSocket {
 public:
  static LocalSocket listen(std::uint64_t engine);
  static LocalSocket connect(std::uint64_t engine);
  std::optional<LocalSocket> accept() const;

  int number() const { return descriptor_.number(); }
  /// Refuses a process of another user.
  pid_t peer() const;

  void send_file(const Descriptor& file) const;
  /// Nothing if the file has not come yet.
  std::optional<Descriptor> receive_file() const;

  void ring() const noexcept;
  void hang_up() const noexcept;
  /// Discards the rings, and says whether the peer is still there.
  bool answer() const noexcept;

 private:
  explicit LocalSocket(int number) : descriptor_(number) {}
  static LocalSocket make();

  Descriptor descriptor_;
};

}  // namespace ferry::fabric
