#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <new>

#include "ferry/detail/arithmetic.h"

namespace ferry::emulation {

/// Fills bytes that nobody has written yet.
inline constexpr int kPoison = 0xcd;

/// Whole pages, with an inaccessible one on each side.
class GuardedPages {
 public:
  explicit GuardedPages(std::size_t size) : size_(detail::round_up(size, page())) {
    void* mapping = mmap(nullptr, size_ + 2 * page(), PROT_NONE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED) throw std::bad_alloc();
    begin_ = static_cast<std::byte*>(mapping) + page();
    set_accessible(true);
  }
  ~GuardedPages() { munmap(begin_ - page(), size_ + 2 * page()); }
  GuardedPages(const GuardedPages&) = delete;
  GuardedPages& operator=(const GuardedPages&) = delete;

  std::byte* begin() const { return begin_; }
  std::byte* end() const { return begin_ + size_; }
  /// The highest aligned address at which `size` bytes fit.
  std::byte* last(std::size_t size, std::size_t alignment) const {
    return end() - detail::round_up(size, alignment);
  }

  void set_accessible(bool accessible) {
    if (accessible == accessible_) return;
    mprotect(begin_, size_, accessible ? PROT_READ | PROT_WRITE : PROT_NONE);
    accessible_ = accessible;
  }

  /// Puts a file's pages in their place, and says whether that worked. They must be accessible.
  bool map(int file) {
    return mmap(begin_, size_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) !=
           MAP_FAILED;
  }

  static std::size_t page() { return static_cast<std::size_t>(getpagesize()); }

 private:
  std::size_t size_;
  std::byte* begin_ = nullptr;
  bool accessible_ = false;
};

}  // namespace ferry::emulation
