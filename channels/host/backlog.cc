#include "channels/host/backlog.h"

#include <mutex>

#include "kernels/host/sharing.h"

namespace ferry::host {

void Backlog::add(std::span<Entry> entries, bool urgent) {
  std::int64_t added = 0;
  for (const Entry& entry : entries) added += entry.shares();
  const std::lock_guard guard(lock_);
  std::deque<Entry>& queue = queues_[urgent ? 0 : 1];
  queue.insert(queue.end(), std::move_iterator(entries.begin()), std::move_iterator(entries.end()));
  shares_[urgent ? 0 : 1].store(shares(urgent) + added, std::memory_order_release);
}

Backlog::Next Backlog::take(Board& board) {
  Next next;
  const std::unique_lock guard(lock_, std::try_to_lock);
  if (!guard) return next;
  const bool urgent = shares(true) != 0;
  std::deque<Entry>& queue = queues_[urgent ? 0 : 1];
  if (queue.empty()) return next;

  std::int64_t taken = queue.front().shares();
  if (queue.front().job) {
    next.slot = board.reserve(urgent);
    if (next.slot == nullptr) return next;
    next.job = std::move(queue.front().job);
    queue.pop_front();
  } else {
    // Small tasks go several at a time, so that the locks and counts on their way are paid for
    // once.
    double effort = 0;
    do {
      effort += queue.front().effort;
      next.whole.push_back(queue.front().task);
      queue.pop_front();
    } while (!queue.empty() && !queue.front().job && next.whole.size() < kMostWhole &&
             effort + queue.front().effort <= kSharing.most_bundle);
    taken = std::ssize(next.whole);
  }
  shares_[urgent ? 0 : 1].store(shares(urgent) - taken, std::memory_order_release);
  return next;
}

}  // namespace ferry::host
