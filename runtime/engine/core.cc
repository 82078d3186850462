#include "runtime/engine/core.h"

#include "ferry/limits.h"
#include "runtime/model/refusal.h"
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

std::shared_ptr<const Plan> Core::plan(Binding& binding, const Operands& operands) {
  binding.request.placements = place(binding.slots, operands.addresses, binding.request.disjoint);
  return plan(binding.request);
}

std::shared_ptr<const Plan> Core::plan(const Request& request) {
  return shards_[this_threads_shard()].plans.find_or_make(request, catalog_);
}

Event Core::submit(const Transfer& transfer, bool admitted, const Selection* selection) {
  Shard& shard = shards_[this_threads_shard()];
  const Terms terms{transfer.after, transfer.priority, transfer.profile, shard.origin, admitted};
  PlainCopy plain(transfer);
  if (std::shared_ptr<const Plan> known = plain ? shard.shortcuts.find(plain) : nullptr) {
    Operands operands(plain.slots(), catalog_.memories.size());
    if (place(plain.slots(), operands.addresses, transfer.disjoint).empty()) {
      return Job::submit(*scheduler_, std::move(known), operands, terms);
    }
  }

  Profile* profile = transfer.profile.get();
  if (profile != nullptr && selection == nullptr) *profile = {.submitted = Clock::now()};
  Binding binding(transfer, selection);
  Operands operands(binding.slots, catalog_.memories.size());
  std::shared_ptr<const Plan> found = plan(binding, operands);
  if (plain) shard.shortcuts.learn(plain, binding, found);
  if (profile != nullptr) {
    profile->bytes = found->bytes;
    profile->route = route_text(*found, catalog_);
  }
  return Job::submit(*scheduler_, std::move(found), operands, terms);
}

}  // namespace ferry::runtime
