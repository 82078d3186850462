#pragma once

#include <unistd.h>

#include <cstddef>

namespace ferry::runtime {

inline constexpr std::size_t kCacheLine = 64;

/// Threads are spread over this many copies of whatever they would otherwise contend for.
inline constexpr std::size_t kShards = 16;

inline std::size_t this_threads_shard() {
  // Threads that start together have consecutive ids, and so get different shards.
  constinit thread_local pid_t id = 0;
  if (id == 0) id = gettid();
  return static_cast<std::size_t>(id) % kShards;
}

}  // namespace ferry::runtime
