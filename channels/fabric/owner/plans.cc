#include "channels/fabric/owner/plans.h"

#include "ferry/channel/step_parts.h"

namespace ferry::fabric {

void Plans::accept(const Reduction& reduction) {
  for (const Reduction& each : {reduction, reduction.fold()}) {
    hub_.drop_later(std::exchange(reductions_[each.table()->name], each.table()));
  }
  forget_all();
}

void Plans::forget_all() {
  known_.clear();
  footprint_ = 0;
}

std::optional<Plans::Planned> Plans::plan(const Move& move, Bytes places, Memory region,
                                          std::uint64_t client) {
  ByteVector identity;
  Writer{identity}(client, region.id, move.gets, move.payload_bytes, move.recipe);
  std::string key(reinterpret_cast<const char*>(identity.data()), identity.size());
  if (const auto found = known_.find(key); found != known_.end()) return found->second;

  std::optional<Interpretation> made = interpret(move, places, region, [&](const auto& name) {
    const auto found = reductions_.find(name);
    return found != reductions_.end() ? found->second : nullptr;
  });
  if (!made) return {};
  Planned planned{hub_.services().plan(made->step), made->reach, std::move(made->indices),
                  made->step.reduction != nullptr};
  const Points* points = points_of(made->step);
  for (const Nest& nest : nests_of(made->step)) {
    planned.bytes += nest.bytes() * (points != nullptr ? points->count : 1);
  }
  if (planned.indices.empty()) {
    const std::size_t footprint = made->footprint + key.size();
    if (footprint_ + footprint > kTuning.plan_cache_bytes) forget_all();
    footprint_ += footprint;
    known_.emplace(std::move(key), planned);
  }
  return planned;
}

}  // namespace ferry::fabric
