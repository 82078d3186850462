#include <algorithm>
#include <deque>

#include "ferry/engine.h"
#include "runtime/engine/core.h"
#include "runtime/model/refusal.h"
#include "runtime/scheduler/job.h"

namespace ferry::runtime {

struct PreparedGroup {
  struct Member {
    Member(Core& core, Transfer given) : transfer(std::move(given)), binding(transfer) {
      plan = core.plan(binding, Operands(binding.slots, core.catalog().memories.size()));
    }

    Transfer transfer;
    Binding binding;
    std::shared_ptr<const Plan> plan;
  };

  std::weak_ptr<const Core> core;
  std::deque<Member> members;
};

namespace {

void check(const Rebase& rebase, const PreparedGroup& group) {
  const auto old_bases = rebase.prepared.bases();
  if (rebase.prepared.layout() != rebase.now.layout() ||
      !std::ranges::equal(old_bases, rebase.now.bases(), {}, &Base::memory, &Base::memory)) {
    refuse("`rebase` needs two arrays with the same layout and memory, but got ",
           rebase.prepared.bounds(), " and ", rebase.now.bounds());
  }
  const auto is_replaced = [&](const Slot& slot) {
    return std::ranges::count(old_bases, slot.base->address, &Base::address) != 0;
  };
  if (std::ranges::none_of(group.members, [&](const PreparedGroup::Member& member) {
        return std::ranges::any_of(member.binding.slots, is_replaced);
      })) {
    refuse("`rebase` names an array, over ", rebase.prepared.bounds(),
           ", that no prepared transfer uses");
  }
}

void apply(const Rebase& rebase, const Slot& original, Slot& slot) {
  const auto old_bases = rebase.prepared.bases();
  const auto old = std::ranges::find(old_bases, original.base->address, &Base::address);
  if (old == old_bases.end()) return;
  const auto base = static_cast<std::uint32_t>(old - old_bases.begin());
  const Range covered = rebase.prepared.layout().span();
  if (old->memory != slot.base->memory || slot.anchor + slot.span.begin < covered.begin ||
      slot.anchor + slot.span.end > covered.end) {
    refuse(slot.name, " reaches outside the array, over ", rebase.prepared.bounds(),
           ", that `rebase` replaces");
  }
  slot.base = &rebase.now.bases()[base];
  slot.storage = nullptr;
}

struct Launch {
  Operands operands;
  std::shared_ptr<const Plan> plan;
};

Launch rebased(Core& core, const PreparedGroup::Member& member, std::span<const Rebase> rebases) {
  const Request& request = member.binding.request;
  Slots slots = member.binding.slots;
  for (std::size_t i = 0; i < slots.size(); ++i) {
    if (slots[i].span.end == 0) continue;
    for (const Rebase& rebase : rebases) apply(rebase, member.binding.slots[i], slots[i]);
  }
  Launch launch{Operands(slots, core.catalog().memories.size()), member.plan};
  if (rebases.empty()) return launch;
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
    if (!transfer.after.empty() || transfer.late || transfer.profile) {
      refuse(
          "a prepared transfer has no `after`, which goes in the Post, and no `late` or `profile`");
    }
    group->members.emplace_back(*core_, transfer);
  }
  Prepared prepared;
  prepared.group_ = std::move(group);
  return prepared;
}

Event Engine::post(const Prepared& prepared, const Post& post) {
  return core_->guarded([&] {
    const PreparedGroup* group = prepared.group_.get();
    if (group == nullptr || group->core.owner_before(core_) || core_.owner_before(group->core)) {
      refuse("the transfers were not prepared by this engine");
    }
    for (const Rebase& rebase : post.rebase) check(rebase, *group);
    // All are checked before any starts, so that a refusal moves nothing.
    detail::InlineVector<Launch, 1> launches;
    launches.reserve(group->members.size());
    for (const auto& member : group->members)
      launches.push_back(rebased(*core_, member, post.rebase));

    Events events;
    for (std::size_t i = 0; i < launches.size(); ++i) {
      const Transfer& transfer = group->members[i].transfer;
      events.push_back(core_->guarded([&] {
        return Job::submit(core_->scheduler(), std::move(launches[i].plan), launches[i].operands,
                           {post.after, transfer.priority, transfer.profile, core_->origin()});
      }));
    }
    return events.empty() ? Event::merge(post.after) : group_of(events);
  });
}

}  // namespace ferry
