#include "channels/file/party.h"

#include <algorithm>
#include <cmath>

#include "channels/file/quote.h"
#include "channels/file/tuning.h"
#include "ferry/channel/step_parts.h"

namespace ferry::file {

Party::Party(Task& first, Direction direction) : direction_(direction) {
  members_.push_back({{first, direction}});
  const Step& step = *first.step;
  const double microseconds = quote_step(step, direction).busy_microseconds;
  // No share is so small that it cuts a nest into less than a call is worth.
  const std::int64_t most = step.bytes / (kFileTuning.call_bytes * std::ssize(nests_of(step)));
  const std::int64_t wanted = std::llround(microseconds / kFileTuning.share_microseconds);
  count_ = std::max<std::int64_t>(std::min(wanted, most), 1);
  // Chunks of long runs gain nothing from company, and each should finish as soon as it can.
  sociable_ =
      direction == Direction::write && !step.reduction &&
      microseconds * kFileTuning.bytes_per_microsecond > 4 * static_cast<double>(step.bytes);
  microseconds_a_share_ = microseconds / static_cast<double>(count_);
}

bool Party::admit(Task& task) {
  const Task& first = members_[0].shares.task();
  const Step& step = *task.step;
  const auto base = [](const Task& of) { return of.bases[nests_of(*of.step)[0].to.slot]; };
  if (!sociable_ || step.to != first.step->to || step.reduction ||
      step.transfer_bytes != first.step->transfer_bytes || base(task) != base(first) ||
      step.bytes / count_ > kFileTuning.longest_window_bytes) {
    return false;
  }
  members_.push_back({{task, direction_}});
  return true;
}

void Party::advance(const FarRegions<OpenFile>& files, Workshop& workshop) {
  const std::int64_t share = members_.back().next;
  Shuttle shuttle(*members_[0].shares.task().step, size() > 1, direction_, files, workshop);
  for (Member& member : members_) {
    if (member.next == share) member.shares.add({share, ++member.next, count_}, shuttle);
  }
  shuttle.finish();
}

}  // namespace ferry::file
