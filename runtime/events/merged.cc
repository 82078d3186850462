#include "runtime/events/merged.h"

namespace ferry::runtime {
namespace {

/// The engine that a thread waiting for all the events should help.
std::shared_ptr<const Origin> origin_of(std::span<const Event> events) {
  for (const Event& event : events) {
    const EventState* state = EventState::of(event);
    if (state != nullptr && state->origin()) return state->origin();
  }
  return {};
}

}  // namespace

Event Merged::of(std::unique_ptr<Merged> merged, std::span<const Event> events) noexcept {
  if (std::ranges::all_of(events, succeeded)) return {};
  const Agenda agenda;
  Merged* all = merged.release();
  all->start_with_origin(origin_of(events));
  all->lineage_ = lineage_of(events);
  // One reference for the caller, and one until the inputs report.
  all->start_with_references(2);
  all->inputs_.await(events, *all);
  return all->adopt();
}

void Merged::on_preconditions(Event failure) noexcept {
  const Event held = adopt();
  const Status& status = status_of(failure);
  complete(status.ok() ? Status() : copy_of(status, wrote(status)));
}

Event Group::of(std::unique_ptr<Group> group) noexcept {
  const std::span<const Event> members = group->members_;
  return Merged::of(std::move(group), members);
}

void Group::cancel() {
  for (const Event& member : members_) member.cancel();
}

bool Group::wrote(const Status& /*failure*/) const {
  return std::ranges::any_of(members_, may_have_written);
}

}  // namespace ferry::runtime
