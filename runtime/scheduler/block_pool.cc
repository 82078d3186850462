#include "runtime/scheduler/block_pool.h"

#include <mutex>
#include <new>
#include <utility>

#include "runtime/scheduler/prefetch.h"

namespace ferry::runtime {
namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr std::ptrdiff_t kMostBlocks = 0;  // Recycling would hide a use after free.
#else
constexpr std::ptrdiff_t kMostBlocks = 1 << 14;
#endif

}  // namespace

void* BlockPool::take(std::size_t size) {
  const std::lock_guard guard(lock_);
  if (spare_ == nullptr && returned_.load(std::memory_order_relaxed) != nullptr) {
    spare_ = returned_.exchange(nullptr, std::memory_order_acquire);
  }
  Header* header = spare_;
  if (header != nullptr) {
    spare_ = header->next;
    // Another core touched it last.
    if (spare_ != nullptr) prefetch_to_write(spare_, sizeof(Header) + size);
  } else {
    header = new (operator new(sizeof(Header) + size)) Header{};
    if (made_ < kMostBlocks) {
      header->home = this;
      ++made_;
    }
  }
  return header + 1;
}

void BlockPool::give_back(void* block) noexcept {
  Header* header = static_cast<Header*>(block) - 1;
  BlockPool* home = header->home;
  if (home != nullptr) {
    header->next = home->returned_.load(std::memory_order_acquire);
    while (header->next != home->closed()) {
      if (home->returned_.compare_exchange_weak(header->next, header)) return;
    }
    home->count_orphans(-1);
  }
  operator delete(header);
}

void BlockPool::close() {
  for (Header* list : {spare_, returned_.exchange(closed())}) {
    for (; list != nullptr; --made_) operator delete(std::exchange(list, list->next));
  }
  count_orphans(made_);
}

void BlockPool::count_orphans(std::ptrdiff_t change) {
  // Blocks that come back before `close` has counted take it below 0, not to it.
  if (orphans_.fetch_add(change) + change == 0) delete this;
}

}  // namespace ferry::runtime
