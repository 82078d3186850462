#pragma once

// Thin wrappers of system calls. Their failures are `Error`s, like those of transfers.

#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <system_error>

#include "ferry/channel/descriptor.h"
#include "ferry/status.h"

namespace ferry::harness {

/// The result of a call that gives a negative number on failure.
template <class Number>
Number checked(Number result, const char* doing) {
  if (result >= 0) return result;
  const std::string cause = std::generic_category().message(errno);
  throw Error(Code::io_error, std::string("cannot ") + doing + ": " + cause);
}

/// Calls `move` with the number of bytes done, until that is `size`. It reads or writes.
template <class Move>
void move_all(std::size_t size, const char* doing, const Move& move) {
  for (std::size_t done = 0; done < size;) {
    const ssize_t count = move(done);
    if (count < 0 && errno == EINTR) continue;
    if (count == 0) throw Error(Code::io_error, std::string("cannot ") + doing + ": it has ended");
    done += checked(count, doing);
  }
}

inline std::filesystem::path own_program() {
  return std::filesystem::read_symlink("/proc/self/exe");
}

}  // namespace ferry::harness
