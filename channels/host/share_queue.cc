#include "channels/host/share_queue.h"

#include <mutex>
#include <utility>

namespace ferry::host {

void ShareQueue::push_back(Shares shares) {
  const std::lock_guard guard(lock_);
  queue_of(shares).push_back(std::move(shares));
  ++entries_;
}

void ShareQueue::push_front(Shares shares) {
  const std::lock_guard guard(lock_);
  queue_of(shares).push_front(std::move(shares));
  ++entries_;
}

std::optional<Shares> ShareQueue::claim() {
  if (empty()) return {};
  const std::lock_guard guard(lock_);
  for (std::deque<Shares>& queue : queues_) {
    if (queue.empty()) continue;
    Shares& front = queue.front();
    const std::int64_t lane = front.lanes.begin++;
    if (front.lanes.begin < front.lanes.end)
      return Shares{front.job, {lane, lane + 1}, front.round};
    Shares last{std::move(front.job), {lane, lane + 1}, front.round};
    queue.pop_front();
    --entries_;
    return last;
  }
  return {};
}

}  // namespace ferry::host
