#include "kernels/host/plan_cache.h"

#include <sched.h>

#include <thread>

namespace ferry::host {

PlanCache::PlanCache() : shelves_(std::max(std::thread::hardware_concurrency(), 1U)) {}

PlanCache::Shelf& PlanCache::own_shelf() {
  return shelves_[static_cast<unsigned>(sched_getcpu()) % shelves_.size()];
}

PlanCache::Slot& PlanCache::Shelf::slot_for(Kind kind, const Signature& signature) {
  for (Slot& slot : slots) {
    if (slot.kind == kind && slot.signature == signature) return slot;
  }
  Slot& slot = slots[oldest++ % slots.size()];
  slot.plan.reset();
  slot.kind = kind;
  slot.signature = signature;
  return slot;
}

}  // namespace ferry::host
