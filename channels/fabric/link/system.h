#pragma once

#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <string>
#include <system_error>

#include "ferry/channel/descriptor.h"
#include "ferry/status.h"

namespace ferry::fabric {

/// Passes on the result of a system call, or throws if that failed.
template <class Result>
Result succeed(Result result, const char* purpose) {
  if (result >= 0) return result;
  throw Error(Code::peer_error,
              std::string("cannot ") + purpose + ": " + std::generic_category().message(errno));
}

/// Fit to be a secret.
inline std::uint64_t random_number() {
  std::uint64_t number = 0;
  succeed(TEMP_FAILURE_RETRY(getrandom(&number, sizeof number, 0)), "draw a key");
  return number;
}

/// Zeroed pages of this process's own, or those of a file.
class Pages {
 public:
  explicit Pages(std::size_t size, int file = -1)
      : size_(size),
        begin_(mmap(nullptr, size, PROT_READ | PROT_WRITE,
                    file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, file, 0)) {
    if (begin_ == MAP_FAILED) throw std::bad_alloc();
  }
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;
  ~Pages() { munmap(begin_, size_); }

  std::byte* data() const { return static_cast<std::byte*>(begin_); }

 private:
  std::size_t size_;
  void* begin_;
};

}  // namespace ferry::fabric
