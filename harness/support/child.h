#pragma once

#include <sys/types.h>

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/support/system.h"
#include "harness/support/timing.h"

namespace ferry::harness {

/// These move all the bytes through a socket, or throw `Error`.
void send_all(int socket, std::span<const std::byte> bytes);
void receive_all(int socket, std::span<std::byte> bytes);

/// A process whose standard input and output are a socket to this one. It outlives neither this
/// object nor the thread that made it, however that ends.
class Child {
 public:
  /// `command` starts with the program's path. Sending and receiving fail after `patience`.
  Child(const std::vector<std::string>& command, Seconds patience);
  /// Closes the child's input, and ends it by force if it lingers.
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  int socket() const { return socket_.number(); }
  /// All that it prints. Throws `Error` unless it exits with 0 within the patience.
  std::string output();

 private:
  /// Whether it has ended within `time`.
  bool wait(Seconds time);
  void end();

  Seconds patience_;
  Descriptor socket_;
  pid_t id_ = 0;
  std::optional<int> status_;
};

}  // namespace ferry::harness
