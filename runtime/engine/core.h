#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>

#include "ferry/channel/services.h"
#include "runtime/planner/binding.h"
#include "runtime/planner/plan_cache.h"
#include "runtime/planner/shortcut.h"
#include "runtime/scheduler/scheduler.h"
#include "runtime/trace/tracer.h"

namespace ferry::runtime {

/// Takes a transfer along its path: validate, plan, schedule.
class Core final : public Services, public std::enable_shared_from_this<Core> {
 public:
  explicit Core(EngineOptions options);
  virtual ~Core() = default;

  const std::shared_ptr<Machine>& machine() const { return machine_; }
  Scheduler& scheduler() const { return *scheduler_; }
  const Catalog& catalog() const { return catalog_; }
  Tracer& tracer() { return tracer_; }
  /// For the events that this thread makes.
  const std::shared_ptr<const Origin>& origin() const {
    return shards_[this_threads_shard()].origin;
  }

  /// Refuses bases that this engine cannot use.
  Operands operands_of(std::span<const Slot> slots) const {
    return {slots, catalog_.memories.size()};
  }
  /// Completes the binding's request with what `operands` show of overlap, and finds its plan.
  /// `plain`, if given, is the same transfer, and gets a shortcut.
  std::shared_ptr<const Plan> plan(Binding& binding, const Operands& operands,
                                   const PlainCopy* plain = nullptr);
  std::shared_ptr<const Plan> plan(const Request& request);
  std::shared_ptr<const Routine> plan(const Step& step) override;
  UserEvent user_event() override;
  void* extension(std::string_view name) const override;
  /// Throws `Error` to refuse. `admitted` is as in `Terms`.
  Event submit(const Transfer& transfer, bool admitted = false,
               const Selection* selection = nullptr);
  /// Refuses what `submit` would, and keeps no plan.
  std::string explain(const Transfer& transfer) const;

  /// Gives what `submit` does, or an event that has failed with what it throws.
  template <class Submit>
  Event guarded(Submit submit) {
    try {
      return submit();
    } catch (...) {
      return failed_event(current_failure(), origin());
    }
  }

 private:
  struct alignas(kCacheLine) Shard {
    Shortcuts shortcuts;
    PlanCache plans;
    std::shared_ptr<const Origin> origin;
  };

  /// Gives a new plan back once the workers that it needs are running.
  std::shared_ptr<const Plan> staffed(std::shared_ptr<const Plan> plan) const;

  std::shared_ptr<Machine> machine_;
  std::shared_ptr<Scheduler> scheduler_;
  Catalog catalog_;
  Tracer tracer_{machine_->options().traced_transfers};
  std::array<Shard, kShards> shards_;
};

}  // namespace ferry::runtime
