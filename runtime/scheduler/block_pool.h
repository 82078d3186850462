#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

#include "ferry/detail/spin_lock.h"
#include "runtime/scheduler/shards.h"

namespace ferry::runtime {

/// Recycles blocks of one size. After a flood of requests the heap would hand their pages back to
/// the system, and fault them in again for the next. A block may outlive the pool's owner.
class BlockPool {
 public:
  struct Closer {
    void operator()(BlockPool* pool) const { pool->close(); }
  };
  using Handle = std::unique_ptr<BlockPool, Closer>;

  static Handle make() { return Handle(new BlockPool); }

  /// `size` is the same in every call.
  void* take(std::size_t size);
  /// From any thread.
  static void give_back(void* block) noexcept;

 private:
  struct alignas(std::max_align_t) Header {
    BlockPool* home;  ///< Null for a block past the pool's bound.
    Header* next;
  };

  BlockPool() = default;
  void close();
  /// Adds to the count of blocks that a closed pool waits for, and ends it at 0.
  void count_orphans(std::ptrdiff_t change);
  /// Stands in for the returned blocks once the pool is closed.
  Header* closed() { return reinterpret_cast<Header*>(this); }

  alignas(kCacheLine) detail::SpinLock lock_;
  Header* spare_ = nullptr;
  std::ptrdiff_t made_ = 0;

  alignas(kCacheLine) std::atomic<Header*> returned_ = nullptr;
  std::atomic<std::ptrdiff_t> orphans_ = 0;
};

}  // namespace ferry::runtime
