#include "runtime/planner/plan_cache.h"

#include <bit>
#include <mutex>

namespace ferry::runtime {
namespace {

class Hasher {
 public:
  explicit Hasher(const Request& request) {
    add(request.extents);
    add(request.from);
    add(request.to);
    for (const Memory memory : request.slots) add(memory.id);
    for (const Placement& placement : request.placements) add(placement.offset);
    add(reinterpret_cast<std::intptr_t>(request.boxes.get()));
    if (const ReductionTable* table = request.reduction.get()) {
      add(table->built_in ? static_cast<int>(table->scalar)
                          : reinterpret_cast<std::intptr_t>(table));
      add(table->built_in ? static_cast<int>(*table->built_in) : -1);
    }
    add(static_cast<int>(request.on_bad_index) * 8 + (request.unique ? 4 : 0) +
        (request.exclusive ? 2 : 0) + (request.disjoint ? 1 : 0));
  }

  std::size_t hash = 0;
  std::size_t parts = 0;

 private:
  void add(std::int64_t word) {
    hash = (std::rotl(hash, 23) ^ static_cast<std::size_t>(word)) * 0x9e3779b97f4a7c15;
  }
  void add(const Point& point) {
    for (const std::int64_t word : point) add(word);
  }
  void add(const End& end) {
    for (const Part& part : end.parts) {
      add(part.bounds.lo);
      add(part.bounds.extents);
      add(part.strides);
      add(part.offset + (part.blocking ? part.blocking->phase : 0));
      add(part.field_size + part.field_stride * part.field_count);
    }
    parts += end.parts.size();
    for (const End& indices : end.indices) {
      add(end.first_entry + static_cast<int>(end.index_scalar));
      add(indices);
    }
  }
};

}  // namespace

std::shared_ptr<const Plan> PlanCache::find(const Request& request) {
  {
    const std::lock_guard guard(lock_);
    if (!entries_.empty() && entries_.front().request == request) return entries_.front().plan;
  }
  const Hasher hasher(request);
  const std::lock_guard guard(lock_);
  const auto found = by_hash_.find(hasher.hash);
  if (found == by_hash_.end() || found->second->request != request) return nullptr;
  entries_.splice(entries_.begin(), entries_, found->second);
  return entries_.front().plan;
}

void PlanCache::keep(const Request& request, const std::shared_ptr<const Plan>& plan) {
  const Hasher hasher(request);
  Entries moving;  // The new entry on its way in, then the old ones on their way out.
  moving.push_back({request, hasher.hash, plan->footprint + hasher.parts * sizeof(Part), plan});
  const std::lock_guard guard(lock_);
  const auto evict = [&](Entries::iterator entry) {
    bytes_ -= entry->bytes;
    by_hash_.erase(entry->hash);
    moving.splice(moving.end(), entries_, entry);
  };
  if (plan->footprint >= kLargeBytes) {
    for (auto next = entries_.begin(); next != entries_.end();) {
      const auto entry = next++;
      if (entry->request.boxes && entry->request.domain.expired()) evict(entry);
    }
  }
  if (const auto found = by_hash_.find(hasher.hash); found != by_hash_.end()) evict(found->second);
  by_hash_.emplace(hasher.hash, moving.begin());
  bytes_ += moving.front().bytes;
  entries_.splice(entries_.begin(), moving, moving.begin());
  while (entries_.size() > kMaxPlans || (bytes_ > kMaxBytes && entries_.size() > 1)) {
    evict(std::prev(entries_.end()));
  }
}

}  // namespace ferry::runtime
