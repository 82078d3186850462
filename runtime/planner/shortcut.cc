#include "runtime/planner/shortcut.h"

#include <algorithm>
#include <bit>
#include <mutex>

namespace ferry::runtime {
namespace {

/// With fewer in flight, a transfer allocates nothing.
constexpr long kTransfersOfAFlood = 32;

/// Whether `bounds` holds the coordinates of `box` in one dimension, and there are some.
bool holds(const Box& bounds, const Box& box, std::size_t d) {
  return box.extents[d] > 0 && box.extents[d] <= bounds.extents[d] && box.lo[d] >= bounds.lo[d] &&
         box.lo[d] <= bounds.lo[d] + bounds.extents[d] - box.extents[d];
}

std::size_t hash_of(std::span<const std::int64_t> key, int bits) {
  std::uint64_t hash = 0;
  for (const std::int64_t word : key) hash = std::rotl(hash, 11) + static_cast<std::uint64_t>(word);
  return hash * 0x9e3779b97f4a7c15 >> (64 - bits);
}

}  // namespace

bool PlainCopy::describe(const Transfer& transfer) {
  const Domain& domain = transfer.domain;
  if (transfer.with || transfer.late || transfer.profile || domain.boxes()) return false;
  const Box& from = domain.given() ? domain.bounds() : transfer.from.view().bounds();
  const Box& to = domain.given() ? domain.bounds() : transfer.to.view().bounds();
  if (to.rank() > kMaxRank || (&from != &to && from.extents != to.extents)) return false;
  key_[0] = static_cast<std::int64_t>(to.rank()) * 2 + (transfer.disjoint ? 1 : 0);
  for (std::size_t d = 0; d < to.rank(); ++d) key_[1 + d] = to.extents[d];
  return describe(transfer.from, from, 0) && describe(transfer.to, to, 1);
}

bool PlainCopy::describe(const Side& side, const Box& box, std::size_t number) {
  const View& view = side.view();
  const std::span<const Part> parts = view.layout().parts();
  if (side.indices() != nullptr || side.is_constant() || side.storage() || view.is_window() ||
      view.bases().size() != 1 || parts.size() != 1 || parts[0].blocking ||
      view.rank() != box.rank() || box.lo.size() != box.rank()) {
    return false;
  }
  const Part& part = parts[0];
  const Base& base = view.bases()[0];
  std::int64_t* word = &key_[1 + kMaxRank + number * kWordsOfSide];
  *word++ = base.memory.id;
  *word++ = part.field_size;
  *word++ = part.first_field;
  *word++ = part.field_count;
  *word++ = part.field_stride;
  std::int64_t anchor = part.offset;
  for (std::size_t d = 0; d < box.rank(); ++d) {
    if (!holds(view.bounds(), box, d) || !holds(part.bounds, box, d)) return false;
    anchor += (box.lo[d] - part.bounds.lo[d]) * part.strides[d];
    *word++ = part.strides[d];
  }
  slots_[number].base = &base;
  slots_[number].anchor = anchor;
  return true;
}

/// One share of a plan and of its buffers, for many transfers. Each then counts one reference
/// instead of three, and none that other threads count too.
struct Shortcuts::Flood {
  /// Either way round. A transfer that had only one of the buffers would keep the other too long.
  bool is_between(const Base& a, const Base& b) const {
    return (owns(0, a) && owns(1, b)) || (owns(0, b) && owns(1, a));
  }
  bool owns(std::size_t number, const Base& base) const {
    const std::shared_ptr<const void>& buffer = buffers[number];
    return buffer ? !buffer.owner_before(base.owner) && !base.owner.owner_before(buffer)
                  : !base.owned;
  }

  std::shared_ptr<const Plan> plan;
  std::array<std::shared_ptr<const void>, 2> buffers;
};

Shortcuts::Entry* Shortcuts::Set::find(const PlainCopy::Key& key) {
  auto* found = std::ranges::find(entries, key, &Entry::key);
  return found != entries.end() && found->plan ? found : nullptr;
}

std::shared_ptr<const Plan> Shortcuts::find(PlainCopy& copy) {
  const Base& from = *copy.slots_[0].base;
  const Base& to = *copy.slots_[1].base;
  const std::unique_ptr<Set>& set = sets_[hash_of(copy.key_, kSetBits)];
  std::shared_ptr<Flood> flood;  // It may free a buffer, which must not happen under the lock.
  const std::lock_guard guard(lock_);
  Entry* entry = set ? set->find(copy.key_) : nullptr;
  if (entry == nullptr) return nullptr;
  for (std::size_t i = 0; i < copy.slots_.size(); ++i) {
    copy.slots_[i].name = entry->slots[i].name;
    copy.slots_[i].span = entry->slots[i].span;
    copy.slots_[i].written = entry->slots[i].written;
  }
  if (!from.owned && !to.owned) return entry->plan;
  flood = entry->flood.lock();
  if (!flood && entry->plan.use_count() > kTransfersOfAFlood) {
    entry->flood = flood = std::make_shared<Flood>();
    *flood = {entry->plan, {from.owner.lock(), to.owner.lock()}};
  }
  if (!flood || !flood->is_between(from, to)) return entry->plan;
  for (Slot& slot : copy.slots_) slot.kept = true;
  return {std::move(flood), entry->plan.get()};
}

bool Shortcuts::remember(const PlainCopy::Key& key) {
  if (remembered_ == 0) history_.assign(std::size_t{1} << kHistoryBits, false);
  const std::size_t place = hash_of(key, kHistoryBits);
  if (history_[place]) return false;
  history_[place] = true;
  remembered_ = (remembered_ + 1) % kLongestHistory;
  return true;
}

bool Shortcuts::learn(const PlainCopy& copy, const Binding& binding,
                      const std::shared_ptr<const Plan>& plan) {
  if (plan->only_step == nullptr || !binding.request.placements.empty()) return false;
  std::unique_ptr<Set>& set = sets_[hash_of(copy.key_, kSetBits)];
  const std::lock_guard guard(lock_);
  if (!set) set = std::make_unique<Set>();
  if (set->find(copy.key_) != nullptr) return false;
  set->entries[set->learnt++ % kWays] = {copy.key_, {binding.slots[0], binding.slots[1]}, plan};
  return remember(copy.key_);
}

}  // namespace ferry::runtime
