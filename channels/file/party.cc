#include "channels/file/party.h"

#include "channels/file/quote.h"
#include "channels/file/tuning.h"
#include "ferry/channel/step_parts.h"

namespace ferry::file {

Party::Party(Task& first) {
  members_.push_back({{first, Direction::write}});
  const Step& step = *first.step;
  const double microseconds = quote_step(step, Direction::write).busy_microseconds;
  count_ = share_count(step, microseconds);
  // Chunks of long runs gain nothing from company, and each should finish as soon as it can.
  sociable_ = !step.reduction && microseconds * kFileTuning.bytes_per_microsecond >
                                     4 * static_cast<double>(step.bytes);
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
  members_.push_back({{task, Direction::write}});
  return true;
}

void Party::advance(const FarRegions<OpenFile>& files, Workshop& workshop) {
  const std::int64_t share = members_.back().next;
  Shuttle shuttle(*members_[0].shares.task().step, size() > 1, Direction::write, files, workshop);
  for (Member& member : members_) {
    if (member.next == share) member.shares.add({share, ++member.next, count_}, shuttle);
  }
  shuttle.finish();
}

}  // namespace ferry::file
