#include "channels/hip/lane.h"

#include <algorithm>
#include <atomic>
#include <utility>

namespace ferry::hip {

Lane::Lane(Device& device, bool urgent)
    : device_(device),
      mailbox_(new (allocate_pinned(sizeof(Mailbox))) Mailbox{}),
      tail_(make_event()),
      stream_(device.streams.take(urgent)) {}

void Lane::wait_for(Lane& other) {
  other.read_flag();
  if (&other == this || other.finished_ == other.begun_) return;
  auto known = std::ranges::find(waited_for_, &other, &std::pair<const Lane*, Ticket>::first);
  if (known == waited_for_.end()) known = waited_for_.emplace(known, &other, 0);
  if (known->second == other.begun_) return;
  check(hipEventRecord(other.tail_.get(), other.stream()), "record an event");
  check(hipStreamWaitEvent(stream(), other.tail_.get(), 0), "order two streams");
  known->second = other.begun_;
}

void Lane::mark() {
  if (marked_ == begun_) return;
  if (device_.raises_flags() && write_after(stream(), &mailbox_->flag, begun_)) return signalled();
  try {
    if (spare_events_.empty()) spare_events_.push_back(make_event());
    OwnedEvent event = std::move(spare_events_.back());
    spare_events_.pop_back();
    check(hipEventRecord(event.get(), stream()), "record an event");
    markers_.push_back({begun_, std::move(event)});
    marked_ = begun_;
  } catch (const std::exception&) {
    return;  // The work itself is sound.
  }
}

BadCounter* Lane::bad_counter() {
  if (!counter_) counter_.reset(static_cast<BadCounter*>(allocate_on_device(sizeof(BadCounter))));
  if (!std::exchange(counter_ready_, false)) {
    launch_report(stream(), {}, counter_.get(), nullptr);
    check(hipGetLastError(), "clear the count of bad indices");
  }
  return counter_.get();
}

void Lane::mark_with_bad_points() {
  BadCounter& report = mailbox_->reports[begun_ % mailbox_->reports.size()];
  launch_report(stream(), signal(), counter_.get(), &report);
  check(hipGetLastError(), "fetch the count of bad indices");
  counter_ready_ = true;
  signalled();
}

BadPoints Lane::bad_points(Ticket ticket) const {
  const BadCounter& report = mailbox_->reports[ticket % mailbox_->reports.size()];
  if (report.count == 0) return {};
  return {static_cast<std::int64_t>(report.count), static_cast<std::int64_t>(report.first)};
}

Lane::State Lane::poll(Ticket ticket) {
  if (ticket > finished_) read_flag();
  if (ticket > std::max(finished_, lost_)) {
    // A kernel that crashes raises no flag, so now and then the driver is asked too.
    const Clock::time_point now = Clock::now();
    const bool fresh = std::exchange(awaited_, ticket) != ticket;
    const bool overdue = !fresh && now >= next_error_poll_;
    if (fresh || overdue) next_error_poll_ = now + kChannelTuning.error_poll;
    if (overdue || !markers_.empty()) ask_driver(overdue);
  }
  while (!markers_.empty() && markers_.front().ticket <= std::max(finished_, lost_)) {
    spare_events_.push_back(std::move(markers_.front().event));
    markers_.pop_front();
  }
  return ticket <= lost_ ? State::lost : ticket <= finished_ ? State::finished : State::running;
}

void Lane::read_flag() {
  finished_ = std::max(finished_, std::atomic_ref(mailbox_->flag).load(std::memory_order_acquire));
}

void Lane::ask_driver(bool about_stream) {
  hipError_t result = hipErrorNotReady;
  device_.within([&] {
    if (!markers_.empty() && hipEventQuery(markers_.front().event.get()) == hipSuccess) {
      finished_ = std::max(finished_, markers_.front().ticket);
    } else if (about_stream) {
      // Only an error that persists means that the device has stopped touching memory.
      result = query_stream(stream());
    }
    forget_error();
  });
  if (result == hipSuccess) {
    finished_ = begun_;
  } else if (result != hipErrorNotReady) {
    loss_ = error_of(result, "finish the work on a stream").status();
    lost_ = begun_;
  }
}

}  // namespace ferry::hip
