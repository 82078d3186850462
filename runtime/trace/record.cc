#include "runtime/trace/record.h"

#include "runtime/events/wording.h"

namespace ferry::runtime {

Span* Record::add_span(const PlannedStep& planned) noexcept {
  if (spans.size() == spans.capacity()) return nullptr;
  const Step& step = planned.step;
  return &spans.emplace_back(
      Span{planned.channel, planned.quote.method, step.from, step.to, step.bytes});
}

void Record::finish(const Status& outcome) noexcept {
  // A transfer with no step starts when it is ready.
  profile.started = !spans.empty() ? spans[0].started
                    : outcome.ok() ? profile.ready
                                   : Clock::time_point();
  profile.done = Clock::now();
  if (callers_profile) {
    callers_profile->ready = profile.ready;
    callers_profile->started = profile.started;
    callers_profile->done = profile.done;
    callers_profile.reset();
  }
  if (self) status = copy_of(outcome);
  finished.store(true, std::memory_order_release);
}

}  // namespace ferry::runtime
