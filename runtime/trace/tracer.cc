#include "runtime/trace/tracer.h"

#include <algorithm>

#include "runtime/events/event_state.h"

namespace ferry::runtime {
namespace {

std::size_t step_count(const Plan& plan) {
  std::size_t count = 0;
  for (const Leg& leg : plan.legs) {
    for (const Stage& stage : leg.stages) count += stage.steps.size();
  }
  return count;
}

}  // namespace

std::shared_ptr<Record> Tracer::make_record(const Plan& plan, const Catalog& catalog,
                                            std::string_view name, std::span<const Event> after,
                                            const std::shared_ptr<Profile>& profile) {
  auto record = std::make_shared<Record>();
  record->profile = {.submitted = profile ? profile->submitted : Clock::now(),
                     .bytes = plan.bytes,
                     .route = route_text(plan, catalog)};
  if (profile) *profile = record->profile;
  record->callers_profile = profile;
  record->spans.reserve(std::min(step_count(plan), recording() ? kMostSpans : 1));
  if (!recording()) return record;

  record->name = name.substr(0, kMostNameBytes);
  if (const Lineage before = lineage_of(after)) {
    for (const TraceId& id : *before) {
      if (id.tracer == this) record->preconditions.push_back(id.number);
    }
  }
  const std::lock_guard guard(mutex_);
  if (records_.size() == limit_) return record;
  record->self = std::make_shared<const std::vector<TraceId>>(1, TraceId{this, records_.size()});
  records_.push_back(record);
  recording_.store(records_.size() < limit_, std::memory_order_relaxed);
  return record;
}

std::vector<std::shared_ptr<const Record>> Tracer::records() const {
  const std::lock_guard guard(mutex_);
  return records_;
}

}  // namespace ferry::runtime
