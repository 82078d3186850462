#pragma once

// What a test tells its second process, over a socket that is that one's standard input.

#include <sys/socket.h>

#include <cstddef>
#include <cstdint>

#include "ferry/network.h"

namespace ferry::test {

struct Order {
  enum class Verb : std::uint8_t {
    export_region,  ///< Of `count` zeros. Gives its number and handle.
    write,          ///< The bytes follow the order.
    read,           ///< The bytes follow the answer.
    revoke,
    free,  ///< Revokes in the background, and has no answer.
    export_counter,
    await_counter,  ///< Until it reaches `count`.
    /// Imports `region` and puts into all of it for ever, in runs of `count` bytes.
    put_for_ever,
    /// Imports `counter`, and advances it `count` times.
    arrive,
    address,
  };

  Verb verb{};
  std::uint64_t number = 0;
  std::uint64_t count = 0;
  bool on_device = false;
  Access access = Access::read_write;
  Mapping mapping = Mapping::forbidden;
  RegionHandle region{};
  CounterHandle counter{};
};

struct Answer {
  Code code = Code::ok;
  std::uint64_t number = 0;
  RegionHandle region{};
  CounterHandle counter{};
  NetworkAddress address{};
};

inline bool send_all(int socket, const void* bytes, std::size_t size) {
  return size == 0 || send(socket, bytes, size, MSG_NOSIGNAL) == static_cast<ssize_t>(size);
}

/// A process that was stopped and continued gets only a part at first.
inline bool receive_all(int socket, void* bytes, std::size_t size) {
  for (std::size_t done = 0; done < size;) {
    const ssize_t part = recv(socket, static_cast<char*>(bytes) + done, size - done, MSG_WAITALL);
    if (part <= 0) return false;
    done += static_cast<std::size_t>(part);
  }
  return true;
}

}  // namespace ferry::test
