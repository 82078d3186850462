#include <deque>

#include "ferry/engine.h"
#include "runtime/engine/announced.h"
#include "runtime/engine/core.h"
#include "runtime/engine/rebaser.h"
#include "runtime/events/merged.h"
#include "runtime/model/refusal.h"
#include "runtime/scheduler/job.h"

namespace ferry::runtime {

struct PreparedGroup {
  struct Member {
    Member(Core& core, Transfer given) : transfer(std::move(given)), binding(transfer) {
      plan = core.plan(binding, core.operands_of(binding.slots));
    }

    Transfer transfer;
    std::string name{std::exchange(transfer.name, {})};
    Binding binding;
    std::shared_ptr<const Plan> plan;
  };

  std::weak_ptr<const Core> core;
  std::deque<Member> members;
};

namespace {

struct Launch {
  Operands operands;
  std::shared_ptr<const Plan> plan;
};

Launch rebased(Core& core, const PreparedGroup::Member& member, Rebaser& rebaser) {
  const Request& request = member.binding.request;
  Slots slots = member.binding.slots;
  for (Slot& slot : slots) rebaser.apply(slot);
  Launch launch{core.operands_of(slots), member.plan};
  if (rebaser.empty()) return launch;
  std::vector<Placement> placements = place(slots, launch.operands.addresses, request.disjoint);
  if (placements != request.placements) {
    Request moved = request;
    moved.placements = std::move(placements);
    launch.plan = core.plan(moved);
  }
  return launch;
}

}  // namespace
}  // namespace ferry::runtime

namespace ferry {

using namespace runtime;

Prepared Engine::prepare(const std::vector<Transfer>& transfers) {
  auto group = std::make_shared<PreparedGroup>();
  group->core = core_;
  for (const Transfer& transfer : transfers) {
    if (!transfer.after.empty() || transfer.arrival || transfer.late || transfer.profile) {
      refuse(
          "a prepared transfer has no `after` or `arrival`, which go in the Post, and no `late` or "
          "`profile`");
    }
    group->members.emplace_back(*core_, transfer);
  }
  Prepared prepared;
  prepared.group_ = std::move(group);
  return prepared;
}

Event Engine::post(const Prepared& prepared, const Post& post) {
  return guarded_and_announced(*core_, post.arrival.get(), [&] {
    const PreparedGroup* group = prepared.group_.get();
    if (group == nullptr || group->core.owner_before(core_) || core_.owner_before(group->core)) {
      refuse("the transfers were not prepared by this engine");
    }
    Rebaser rebaser(post.rebase);
    // All are checked before any starts, so that a refusal moves nothing.
    detail::InlineVector<Launch, 1> launches;
    launches.reserve(group->members.size());
    for (const auto& member : group->members) launches.push_back(rebased(*core_, member, rebaser));
    rebaser.check_all_were_used();
    core_->scheduler().admission().check_room();

    const auto start = [&](std::size_t i) {
      const Transfer& transfer = group->members[i].transfer;
      const std::shared_ptr<Record> record = core_->tracer().record(
          *launches[i].plan, core_->catalog(), group->members[i].name, post.after);
      return Job::submit(core_->scheduler(), std::move(launches[i].plan), launches[i].operands,
                         {post.after, transfer.priority, record, core_->origin(), true});
    };
    if (launches.empty()) return Event::merge(post.after);
    if (launches.size() == 1) return start(0);
    auto all = std::make_unique<Group>(launches.size());
    for (std::size_t i = 0; i < launches.size(); ++i) {
      all->add(core_->guarded([&] { return start(i); }));
    }
    return Group::of(std::move(all));
  });
}

}  // namespace ferry
