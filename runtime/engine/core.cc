#include "runtime/engine/core.h"

#include "ferry/limits.h"
#include "runtime/model/refusal.h"
#include "runtime/planner/explanation.h"
#include "runtime/scheduler/job.h"

namespace ferry::runtime {
namespace {

EngineOptions checked(EngineOptions options) {
  constexpr std::size_t kLeastStaging = 256;
  if (options.staging_bytes < kLeastStaging) {
    refuse("`staging_bytes` is ", options.staging_bytes, ", but must be at least ", kLeastStaging);
  }
  if (!options.scratch.allocate != !options.scratch.free) {
    refuse("`scratch` needs both `allocate` and `free`, or neither");
  }
  if (options.max_in_flight == 0) refuse("`max_in_flight` must be at least 1");
  options.staging_bytes = std::min<std::size_t>(options.staging_bytes, kMaxBytes);
  options.snapshot_bytes = std::min<std::size_t>(options.snapshot_bytes, kMaxBytes);
  return options;
}

/// Catches a GPU's or a file's address in a view that names no memory, before the host faults on
/// it. Asking the driver costs too much for every submit, so this is done only for a new shape.
void check_host_views(const Binding& binding, const Operands& operands, const Machine& machine) {
  for (std::size_t i = 0; i < binding.slots.size(); ++i) {
    const Slot& slot = binding.slots[i];
    if (slot.base->memory != Memory{} || slot.base->owned || slot.storage != nullptr ||
        slot.span.end == 0)
      continue;
    Memory located;
    try {
      located = machine.locate(operands.addresses[i]);
    } catch (const Error&) {
      return;  // A GPU that has failed must not take the host's transfers with it.
    }
    const MemoryInfo& found = machine.memories()[located.id];
    if (!on_host(found.kind)) {
      refuse(slot.name, " is a view of host memory, but its address lies in ", found.name,
             "; give `ferry::view` the memory as its last argument, from Engine::locate");
    }
  }
}

}  // namespace

Core::Core(EngineOptions options)
    : machine_(std::make_shared<Machine>(checked(std::move(options)), *this)),
      scheduler_(std::make_shared<Scheduler>(machine_)),
      catalog_{.memories = machine_->memories(),
               .channels = {},
               .staging_bytes = static_cast<std::int64_t>(machine_->options().staging_bytes),
               .snapshot_bytes = static_cast<std::int64_t>(machine_->options().snapshot_bytes)} {
  for (const Lane& lane : scheduler_->lanes()) catalog_.channels.push_back(&lane.channel());
  for (Shard& shard : shards_) shard.origin = scheduler_->make_origin();
  scheduler_->start();
}

std::shared_ptr<const Plan> Core::staffed(std::shared_ptr<const Plan> plan) const {
  scheduler_->staff(*plan);
  return plan;
}

std::shared_ptr<const Plan> Core::plan(Binding& binding, const Operands& operands,
                                       const PlainCopy* plain) {
  Shard& shard = shards_[this_threads_shard()];
  Request& request = binding.request;
  request.placements = place(binding.slots, operands.addresses, request.disjoint);
  std::shared_ptr<const Plan> plan = shard.plans.find(request);
  const bool is_cached = plan != nullptr;
  if (!is_cached) {
    check_host_views(binding, operands, *machine_);
    plan = staffed(make_plan(request, catalog_));
  }
  // Many shapes come only once. Caching such a plan would cost as much as making it did, and push
  // out a better one, so it has only its shortcut until its shape comes back.
  const bool is_on_trial = plain != nullptr && shard.shortcuts.learn(*plain, binding, plan);
  if (!is_cached && !is_on_trial) shard.plans.keep(request, plan);
  return plan;
}

std::shared_ptr<const Plan> Core::plan(const Request& request) {
  PlanCache& plans = shards_[this_threads_shard()].plans;
  std::shared_ptr<const Plan> plan = plans.find(request);
  if (!plan) {
    plan = staffed(make_plan(request, catalog_));
    plans.keep(request, plan);
  }
  return plan;
}

Event Core::submit(const Transfer& transfer, bool admitted, const Selection* selection) {
  Shard& shard = shards_[this_threads_shard()];
  const auto start = [&](std::shared_ptr<const Plan>& found, Operands& operands) {
    const std::shared_ptr<Record> record =
        tracer_.record(*found, catalog_, transfer.name, transfer.after, transfer.profile);
    return Job::submit(*scheduler_, std::move(found), operands,
                       {transfer.after, transfer.priority, record, shard.origin, admitted});
  };
  PlainCopy plain(transfer);
  if (std::shared_ptr<const Plan> known = plain ? shard.shortcuts.find(plain) : nullptr) {
    Operands operands = operands_of(plain.slots());
    if (place(plain.slots(), operands.addresses, transfer.disjoint).empty())
      return start(known, operands);
  }

  if (transfer.profile && selection == nullptr) *transfer.profile = {.submitted = Clock::now()};
  Binding binding(transfer, selection);
  Operands operands = operands_of(binding.slots);
  std::shared_ptr<const Plan> found = plan(binding, operands, plain ? &plain : nullptr);
  return start(found, operands);
}

std::string Core::explain(const Transfer& transfer) const {
  if (transfer.late) refuse("a transfer with `late` has no plan until its count is known");
  Binding binding(transfer);
  const Operands operands = operands_of(binding.slots);
  check_host_views(binding, operands, *machine_);
  binding.request.placements = place(binding.slots, operands.addresses, transfer.disjoint);
  return runtime::explain(binding.request, catalog_);
}

}  // namespace ferry::runtime
