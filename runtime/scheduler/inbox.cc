#include "runtime/scheduler/inbox.h"

#include <mutex>
#include <new>

namespace ferry::runtime {

void Inbox::add(Work& work) noexcept {
  const std::size_t shard = this_threads_shard();
  Tray& tray = trays_[shard];
  const std::lock_guard guard(tray.lock);
  try {
    tray.added.push_back(&work);
  } catch (const std::bad_alloc&) {
    return add_in_order(work);
  }
  tray.newest.store(&work, std::memory_order_relaxed);
  if (tray.added.size() == 1) filled_.fetch_or(Mask{1} << shard);
}

void Inbox::add_in_order(Work& work) noexcept {
  work.next = stack_.load(std::memory_order_relaxed);
  while (!stack_.compare_exchange_weak(work.next, &work)) {
  }
}

const void* Inbox::newest() const {
  const Mask trays = filled_.load(std::memory_order_relaxed);
  if (const Work* stacked = stack_.load(std::memory_order_relaxed); stacked || trays == 0) {
    return stacked;
  }
  return trays_[std::countr_zero(trays)].newest.load(std::memory_order_relaxed);
}

}  // namespace ferry::runtime
