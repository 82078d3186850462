#include "runtime/planner/draft.h"

#include <algorithm>
#include <set>

#include "runtime/model/arithmetic.h"
#include "runtime/model/refusal.h"

namespace ferry::runtime {
namespace {

constexpr std::int64_t kSnapshotAlignment = 256;

/// The constants are this many bytes of each value that a plan can repeat.
constexpr std::array kRepeatable{std::byte{0x00}, std::byte{0x80}, std::byte{0xff}};

std::vector<const Lookup*> lookups_of(const Step& step) {
  std::vector<const Lookup*> lookups;
  if (const auto* indirect = std::get_if<Indirect>(&step.shape)) {
    if (indirect->gather) lookups.push_back(&*indirect->gather);
    if (indirect->scatter) lookups.push_back(&*indirect->scatter);
  }
  return lookups;
}

bool reads_slots_below(const Step& step, std::uint32_t end) {
  const auto reads = [&](const Nest& nest) { return nest.from.slot < end; };
  const auto looks = [&](const Lookup* lookup) { return lookup->index.slot < end; };
  if (std::ranges::any_of(nests_of(step), reads) || std::ranges::any_of(lookups_of(step), looks)) {
    return true;
  }
  // A gather's patches may lie some in a snapshot and some with the caller.
  const auto* indirect = std::get_if<Indirect>(&step.shape);
  const auto picks = [&](const Patch& patch) { return patch.corner.slot < end; };
  return indirect != nullptr && indirect->gather &&
         std::ranges::any_of(indirect->gather->target->patches, picks);
}

/// Adds up roughly what steps hold, counting what they share once.
class Weigher {
 public:
  void add(const Step& step) {
    bytes += sizeof(PlannedStep) + nests_of(step).size() * (sizeof(Nest) + 4 * sizeof(Axis));
    const Points* points = points_of(step);
    const BoxList* boxes = points != nullptr ? points->boxes.get() : nullptr;
    if (boxes != nullptr && seen_.insert(boxes).second) {
      bytes += (boxes->words.size() + boxes->starts.size()) * sizeof(std::int64_t);
    }
    for (const Lookup* lookup : lookups_of(step)) {
      if (seen_.insert(lookup->target.get()).second) {
        bytes += lookup->target->patches.size() * 2 * sizeof(Patch);
      }
    }
  }

  std::size_t bytes = 0;

 private:
  std::set<const void*> seen_;
};

}  // namespace

Draft::Draft(const Outline& outline, const Catalog& catalog)
    : value_size_(outline.value_size),
      catalog_(catalog),
      router_(catalog, static_cast<std::uint32_t>(outline.slots.size() + 1), outline.bytes,
              outline.exclusive),
      memories_(outline.slots) {
  plan_->bytes = outline.bytes;
  plan_->constants_slot = static_cast<std::uint32_t>(memories_.size());
  memories_.append(std::array<Memory, 1 + Router::kStagingSlots>{});
}

Piece Draft::repeated(std::byte value, Part part) {
  if (plan_->constants.empty()) {
    for (const std::byte each : kRepeatable) {
      plan_->constants.insert(plan_->constants.end(), static_cast<std::size_t>(value_size_), each);
    }
  }
  part.base = plan_->constants_slot;
  part.offset = value_size_ * (std::ranges::find(kRepeatable, value) - kRepeatable.begin());
  return {.part = std::move(part), .value_size = std::ssize(plan_->constants), .repeated = true};
}

Scratch& Draft::snapshot_in(Memory memory) {
  std::vector<Scratch>& snapshots = plan_->snapshots;
  const auto found = std::ranges::find(snapshots, memory, &Scratch::memory);
  if (found != snapshots.end()) return *found;
  memories_.push_back(memory);
  return snapshots.emplace_back(
      Scratch{memory, 0, static_cast<std::uint32_t>(memories_.size() - 1)});
}

void Draft::check_size(const Scratch& snapshot) const {
  if (snapshot.bytes > catalog_.snapshot_bytes) {
    refuse<Code::limit_exceeded>("the transfer needs a snapshot of at least ", snapshot.bytes,
                                 " bytes in ", catalog_[snapshot.memory].name,
                                 ", for data that overlaps the destination or must be brought near "
                                 "it, but `snapshot_bytes` is ",
                                 catalog_.snapshot_bytes);
  }
}

Operand Draft::reserve(Memory memory, std::int64_t bytes) {
  Scratch& snapshot = snapshot_in(memory);
  const Operand start{snapshot.slot, round_up(snapshot.bytes, kSnapshotAlignment)};
  snapshot.bytes = start.offset + bytes;
  check_size(snapshot);
  return start;
}

void Draft::add(Strands strands, int depth) {
  if (strands.empty()) return;
  router_.route(std::move(strands), depth == 0 ? plan_->legs : deeper_legs_[depth]);
}

void Draft::add_through_snapshot(Strands strands, int depth) {
  Staged staged;
  for (Strand& strand : strands) {
    if (strand.value_size != 0) {
      staged.unpacks.push_back(std::move(strand));
      continue;
    }
    // The last hop of a guarded gather reads its indices near the destination.
    Scratch& snapshot = snapshot_in(catalog_.workplace(strand.guard ? strand.to : strand.from));
    const Depot depot{snapshot.memory, snapshot.slot};
    staged.bytes = snapshot.bytes;
    staged.add(strand, Packing::source_order, depot, depot);
    snapshot.bytes = staged.bytes;
  }
  for (const Scratch& snapshot : plan_->snapshots) check_size(snapshot);
  add(std::move(staged.packs), depth + 1);
  add(std::move(staged.unpacks), depth);
}

void Draft::set_diagnosis(Strands checks) {
  std::vector<Leg> legs;
  router_.route(std::move(checks), legs);
  Stage& stage = plan_->diagnosis.emplace().stages.emplace_back();
  for (Leg& leg : legs) std::ranges::move(leg.stages[0].steps, std::back_inserter(stage.steps));
}

std::shared_ptr<const Plan> Draft::finish() && {
  Plan& plan = *plan_;
  plan.slot_count = static_cast<std::uint32_t>(memories_.size());
  for (auto& [depth, legs] : deeper_legs_) {
    if (!plan.legs.empty()) plan.legs[0].after_previous = true;
    std::ranges::move(plan.legs, std::back_inserter(legs));
    plan.legs = std::move(legs);
  }
  if (!plan.legs.empty()) plan.legs[0].after_previous = false;

  Weigher weigher;
  std::vector<Step*> reducing;
  for (Leg& leg : plan.legs) {
    for (Stage& stage : leg.stages) {
      for (PlannedStep& planned : stage.steps) {
        weigher.add(planned.step);
        stage.reads_callers_data |= reads_slots_below(planned.step, plan.constants_slot);
        if (planned.step.reduction) reducing.push_back(&planned.step);
      }
    }
  }
  plan.footprint = sizeof(Plan) + weigher.bytes;
  // Steps of one transfer that meet in the destination are not exclusive of one another, except in
  // a file, where they take turns.
  for (Step* step : reducing) {
    step->shared |=
        step->repeats && reducing.size() > 1 && catalog_[step->to].kind != MemoryKind::file;
  }
  if (plan.legs.size() == 1 && plan.legs[0].stages.size() == 1 && plan.constants.empty() &&
      plan.snapshots.empty() && plan.legs[0].stages[0].steps.size() == 1 && !plan.diagnosis) {
    plan.only_step = plan.legs[0].stages[0].steps.data();
  }
  return std::move(plan_);
}

}  // namespace ferry::runtime
