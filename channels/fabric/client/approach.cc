#include "channels/fabric/client/approach.h"

#include <algorithm>
#include <cstdlib>

#include "channels/fabric/wire/recipe.h"
#include "ferry/channel/step_parts.h"

namespace ferry::fabric {
namespace {

constexpr Face kFrom{&Nest::from, &Nest::from_walk, &Axis::from, &Indirect::gather};
constexpr Face kTo{&Nest::to, &Nest::to_walk, &Axis::to, &Indirect::scatter};

bool all_zero(std::span<const std::int64_t> strides) {
  return std::ranges::all_of(strides, [](std::int64_t stride) { return stride == 0; });
}

/// Whether a lookup leaves addresses alone, and only tells good indices from bad.
bool only_guards(const Lookup& lookup) {
  const std::vector<Patch>& patches = lookup.target->patches;
  return std::ranges::all_of(patches, [&](const Patch& patch) {
    return all_zero(patch.strides) && !patch.blocking && patch.corner == patches[0].corner;
  });
}

bool can_run(const Crossing& crossing, const Surroundings& surroundings) {
  const Step& step = crossing.step;
  if (step.reduction && (crossing.gets || step.reduction->from_size > kPayloadBytes ||
                         step.reduction->to_size > kMostMoveBytes)) {
    return false;
  }
  if (crossing.indirect == nullptr) return true;
  const auto readable = [&](const std::optional<Lookup>& lookup) {
    return !lookup || on_host(surroundings.memories[lookup->memory.id].kind);
  };
  return readable(crossing.indirect->gather) && readable(crossing.indirect->scatter) &&
         (crossing.gets || !crossing.indirect->reads_zeros);
}

}  // namespace

Crossing::Crossing(const Step& whole, Memory remote)
    : step(whole),
      gets(whole.to != remote),
      fills(std::holds_alternative<Fill>(whole.shape)),
      indirect(std::get_if<Indirect>(&whole.shape)),
      points(points_of(whole)),
      near(gets ? kTo : kFrom),
      far(gets ? kFrom : kTo) {}

bool Crossing::is_dense(const Nest& nest) const {
  const Walk& walk = nest.*near.walk;
  if (!all_zero(walk.per_coordinate)) return false;
  if (indirect != nullptr) {
    const std::optional<Lookup>& lookup = indirect->*near.lookup;
    if (lookup && (gets || !only_guards(*lookup))) return false;
  }
  detail::InlineVector<Loop, kMaxAxes + 1> loops{{point_count(), std::abs(walk.per_point)}};
  for (const Axis& axis : nest.axes) {
    loops.push_back({axis.extent, std::abs(axis.*near.stride)});
  }
  std::ranges::sort(loops, {}, &Loop::packed);
  std::int64_t span = step.reduction ? step.reduction->from_size : nest.element;
  for (const Loop& loop : loops) {
    if (loop.extent == 1 || loop.packed == 0) continue;
    if (loop.packed != span) return false;
    span *= loop.extent;
  }
  return true;
}

bool Crossing::goes_by_runs(const Nest& nest, const Costs& costs) const {
  if (step.transfer_bytes >= kTuning.bulk_bytes &&
      nest.element < (gets ? costs.long_get_bytes : costs.long_put_bytes) &&
      has_many_elements(nest) && is_dense(nest)) {
    return false;
  }
  return nest.element >= costs.long_run_bytes && !fills && !step.reduction && !last_wins();
}

std::optional<Quote> quote(const Step& step, const Surroundings& surroundings) {
  const Crossing crossing(step, surroundings.remote);
  if (crossing.gets && (step.from != surroundings.remote || crossing.fills)) return {};
  const MemoryKind near =
      crossing.fills ? MemoryKind::host
                     : surroundings.memories[(crossing.gets ? step.to : step.from).id].kind;
  const bool on_device =
      near == MemoryKind::device && surroundings.reaches_devices && crossing.indirect == nullptr;
  if ((!on_host(near) && !on_device) || !can_run(crossing, surroundings)) return {};

  const Costs& costs = surroundings.costs;
  double nanoseconds = 0;
  bool all_runs = true;
  for (const Nest& nest : nests_of(step)) {
    const auto bytes = static_cast<double>(crossing.point_count() * nest.bytes());
    const double elements = bytes / static_cast<double>(nest.element);
    if (crossing.goes_by_runs(nest, costs)) {
      nanoseconds += bytes * costs.byte_ns + elements * costs.run_ns;
      continue;
    }
    if (on_device || (!crossing.fills && !crossing.is_dense(nest))) return {};
    all_runs = false;
    nanoseconds += bytes * (kTuning.unpack_byte_ns + (crossing.fills ? 0 : costs.byte_ns)) +
                   elements * kTuning.unpack_element_ns + costs.run_ns;
  }
  const std::int64_t most_packed = costs.solo_bytes == 0 ? kPayloadBytes
                                   : crossing.gets       ? costs.solo_bytes
                                                         : kTuning.solo_put_bytes;
  return Quote{.latency_microseconds = costs.latency_microseconds,
               .busy_microseconds = nanoseconds / 1000,
               .method = all_runs ? "RMA" : "requests to the owner",
               .most_bytes = all_runs ? INT64_MAX : most_packed,
               .solo_bytes = costs.solo_bytes};
}

}  // namespace ferry::fabric
