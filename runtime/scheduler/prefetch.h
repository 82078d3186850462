#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/scheduler/shards.h"

namespace ferry::runtime {

/// Starts to take ownership of the cache lines of some bytes, which need not be valid.
inline void prefetch_to_write(const void* first, std::size_t size) {
  const auto begin = reinterpret_cast<std::uintptr_t>(first);
  for (std::uintptr_t line = begin & ~(kCacheLine - 1); line < begin + size; line += kCacheLine) {
#if defined(__x86_64__)
    // For plain x86-64 the compiler would fetch it only to read.
    asm volatile("prefetchw (%0)" : : "r"(line));
#else
    __builtin_prefetch(reinterpret_cast<const void*>(line), 1);
#endif
  }
}

}  // namespace ferry::runtime
