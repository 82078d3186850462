// What the engine does for its plugins.

#include "runtime/engine/core.h"
#include "runtime/planner/routines.h"
#include "runtime/scheduler/job.h"

namespace ferry::runtime {
namespace {

class PlannedRoutine final : public Routine {
 public:
  PlannedRoutine(Core& core, std::shared_ptr<const Plan> plan)
      : core_(core), plan_(std::move(plan)) {}

  Event run(std::span<std::byte* const> bases, std::shared_ptr<const void> owner,
            int priority) const override {
    return core_.guarded([&] {
      Operands operands;
      operands.addresses.append(bases);
      operands.owners.push_back(std::move(owner));
      return Job::submit(core_.scheduler(), std::shared_ptr(plan_), operands,
                         {{},
                          priority,
                          core_.tracer().record(*plan_, core_.catalog(), "for a peer", {}),
                          core_.origin()});
    });
  }

  std::optional<Status> run_here(std::span<std::byte* const> bases) const override {
    const PlannedStep* only = plan_->only_step;
    if (only == nullptr || core_.tracer().recording()) return {};
    Task task{.step = &only->step, .bases = bases.data(), .insists = true};
    if (!core_.scheduler().run_at_once(*only, task)) return {};
    return std::move(task.status);
  }

 private:
  Core& core_;
  std::shared_ptr<const Plan> plan_;
};

}  // namespace

std::shared_ptr<const Routine> Core::plan(const Step& step) {
  return std::make_shared<PlannedRoutine>(*this, staffed(make_plan(step, catalog_)));
}

UserEvent Core::user_event() {
  UserEvent made;
  EventState::of(made)->start_with_origin(origin());
  return made;
}

void* Core::extension(std::string_view name) const {
  for (const MemoryInfo& info : machine_->memories()) {
    if (void* found = machine_->owner(info.memory).extension(info.memory, name)) return found;
  }
  return nullptr;
}

}  // namespace ferry::runtime
