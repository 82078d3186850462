#include "runtime/planner/routines.h"

#include <algorithm>

#include "runtime/model/refusal.h"
#include "runtime/planner/draft.h"
#include "runtime/planner/overlap.h"

namespace ferry::runtime {
namespace {

Strands strands_of(const Step& step) {
  Strand like{
      .from = step.from, .to = step.to, .reduction = step.reduction, .repeats = step.repeats};
  if (const Points* points = points_of(step)) like.points = *points;
  if (const auto* fill = std::get_if<Fill>(&step.shape)) {
    like.from = step.to;
    like.value_size = fill->value_size;
  } else if (const auto* indirect = std::get_if<Indirect>(&step.shape)) {
    like.gather = indirect->gather;
    like.scatter = indirect->scatter;
    like.reads_zeros = indirect->reads_zeros;
  }
  Strands strands;
  for (const Nest& nest : nests_of(step)) {
    Strand& strand = strands.emplace_back(like);
    strand.nest = nest;
    simplify(strand.nest, like.element());
    // The step may be a peer's, and kernels rely on what `step.h` promises.
    if (!meets_itself(strand.nest)) continue;
    if (!strand.reduction) {
      refuse("the destination of a step overlaps itself: its least stride is ",
             strand.nest.axes[0].to, ", with ", strand.nest.element,
             "-byte elements. Only a reduction may do that");
    }
    strand.repeats = true;
  }
  return strands;
}

std::size_t slot_count(const Strands& strands) {
  std::uint32_t highest = 0;
  for (const Strand& strand : strands) {
    highest = std::max({highest, strand.nest.from.slot, strand.nest.to.slot});
    for (const std::optional<Lookup>* lookup : {&strand.gather, &strand.scatter}) {
      if (!*lookup) continue;
      highest = std::max(highest, (*lookup)->index.slot);
      for (const Patch& patch : (*lookup)->target->patches) {
        highest = std::max(highest, patch.corner.slot);
      }
    }
  }
  return std::size_t{highest} + 1;
}

void bring_near(std::optional<Lookup>& lookup, std::int64_t count, Memory home, Draft& draft,
                const Catalog& catalog) {
  if (!lookup || catalog.near(lookup->memory, home)) return;
  const std::int64_t size =
      size_of(lookup->scalar) * static_cast<std::int64_t>(lookup->target->rank);
  Nest nest{.from = lookup->index,
            .to = draft.reserve(home, count * size),
            .element = size,
            .axes = {{count, lookup->walk.per_point, size}}};
  lookup->index = nest.to;
  lookup->walk.per_point = size;
  simplify(nest, Element::grows);
  draft.add({{.nest = std::move(nest), .from = std::exchange(lookup->memory, home), .to = home}},
            1);
}

}  // namespace

std::shared_ptr<const Plan> make_plan(const Step& step, const Catalog& catalog) {
  Strands strands = strands_of(step);
  const std::vector<Memory> slots(slot_count(strands));
  Outline outline{.slots = slots, .exclusive = !step.shared};
  for (const Strand& strand : strands) outline.bytes += strand.bytes();
  Draft draft(outline, catalog);
  for (Strand& strand : strands) {
    bring_near(strand.gather, strand.points.count, strand.from, draft, catalog);
    bring_near(strand.scatter, strand.points.count, strand.to, draft, catalog);
  }
  draft.add(std::move(strands), 0);
  return std::move(draft).finish();
}

}  // namespace ferry::runtime
