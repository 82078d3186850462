#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "ferry/ipc.h"

namespace ferry::test {

/// Another process, which owns memory on its first GPU and shares it.
class Owner {
 public:
  /// The allocation holds 32-bit words, each of which starts as its own number.
  struct Offer {
    Ipc::Shared all;
    Ipc::Shared second_half;
  };
  enum class Order : char { read, add_one };

  explicit Owner(std::int64_t words);
  ~Owner() { end(); }
  Owner(const Owner&) = delete;
  Owner& operator=(const Owner&) = delete;

  const Offer& offer() const { return offer_; }
  /// The words, as the owner's own transfers find them.
  std::vector<std::uint32_t> read() const;
  /// Has the owner reduce 1 into every word, and does not wait for that.
  void add_one() const;
  /// Waits for the process to free its memory and exit.
  void end();

 private:
  std::int64_t words_;
  int socket_ = -1;
  pid_t process_ = 0;
  Offer offer_{};
};

}  // namespace ferry::test
