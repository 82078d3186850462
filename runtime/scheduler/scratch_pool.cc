#include "runtime/scheduler/scratch_pool.h"

#include <algorithm>

#include "ferry/detail/spin_lock.h"
#include "runtime/events/event_state.h"
#include "runtime/model/arithmetic.h"

namespace ferry::runtime {
namespace {

constexpr std::int64_t kAlignment = 256;
/// Slabs are multiples of this, so that small loans share one and like loans reuse one.
constexpr std::int64_t kSlabUnit = std::int64_t{1} << 20;

std::size_t rounded(std::size_t size, std::int64_t multiple) {
  return static_cast<std::size_t>(round_up(static_cast<std::int64_t>(size), multiple));
}

/// Only an allocation holds the lock for long, and to sleep on it costs as much as many loans.
std::unique_lock<std::mutex> lock_eagerly(std::mutex& mutex) {
  constexpr int kTries = 24;
  std::unique_lock guard(mutex, std::defer_lock);
  for (int tries = 1; tries <= kTries && !guard.try_lock(); ++tries) {
    // Each try takes the lock's cache line from its holder.
    for (int pauses = 2 * tries; pauses > 0; --pauses) detail::relax();
  }
  if (!guard) guard.lock();
  return guard;
}

}  // namespace

ScratchPool::~ScratchPool() {
  for (const MemoryInfo& info : machine_.memories()) trim(info.memory, 0);
}

bool ScratchPool::lend(Claim& claim, std::span<const Scratch> needs, std::span<std::byte*> slots,
                       bool urgent) noexcept {
  if (needs.empty()) return true;
  claim.needs_ = needs;
  claim.slots_ = slots;
  claim.urgent_ = urgent;
  const auto guard = lock_eagerly(mutex_);
  if ((urgent || waiting_.empty()) && settle(claim)) return true;
  urgent ? waiting_.push_front(&claim) : waiting_.push(&claim);
  return false;
}

bool ScratchPool::Slab::return_unless_last() {
  for (std::size_t count = loans.load(std::memory_order_relaxed); count > 1;) {
    if (loans.compare_exchange_weak(count, count - 1)) return true;
  }
  return false;
}

void ScratchPool::take_back(Claim& claim) {
  while (!claim.slabs_.empty() && claim.slabs_.back()->return_unless_last())
    claim.slabs_.pop_back();
  if (claim.slabs_.empty()) return;
  const auto guard = lock_eagerly(mutex_);
  if (!return_loans(claim)) return;
  while (!waiting_.empty() && settle(*static_cast<Claim*>(waiting_.front()))) {
    Agenda::add(waiting_.pop());
  }
  for (const Scratch& need : claim.needs_) trim(need.memory, retained_);
}

bool ScratchPool::return_loans(Claim& claim) {
  bool emptied = false;
  for (Slab* slab : claim.slabs_) {
    if (--slab->loans != 0) continue;
    slab->used = 0;
    in_use_[slab->memory.id] -= slab->size;
    emptied = true;
  }
  claim.slabs_.clear();
  return emptied;
}

bool ScratchPool::would_take_reserve(const Claim& claim) const {
  constexpr std::size_t kLeastBudget = 16 * kSlabUnit;
  // With nothing on loan, waiting would not help.
  return budget_ >= kLeastBudget && std::ranges::any_of(claim.needs_, [&](const Scratch& need) {
           const std::size_t in_use = in_use_[need.memory.id];
           return in_use != 0 && in_use + rounded(need.bytes, kSlabUnit) + kSlabUnit > budget_;
         });
}

bool ScratchPool::settle(Claim& claim) {
  if (!claim.urgent_ && would_take_reserve(claim)) return false;
  try {
    for (const Scratch& need : claim.needs_) {
      const auto size = static_cast<std::size_t>(need.bytes);
      Slab* slab = slab_with_room(need.memory, size);
      if (slab == nullptr) {
        return_loans(claim);
        return false;
      }
      claim.slots_[need.slot] = slab->bytes + slab->used;
      claim.slabs_.push_back(slab);
      slab->used = rounded(slab->used + size, kAlignment);
      if (slab->loans++ == 0) in_use_[need.memory.id] += slab->size;
    }
  } catch (...) {
    return_loans(claim);
    const Status cause = current_failure();
    const Code code = cause.code() == Code::device_error ? cause.code() : Code::out_of_memory;
    claim.status_ = worded(code, false, [&] { return "no room for scratch: " + cause.message(); });
  }
  return true;
}

ScratchPool::Slab* ScratchPool::slab_with_room(Memory memory, std::size_t size) {
  std::list<Slab>& slabs = slabs_[memory.id];
  const auto roomy = std::ranges::find_if(slabs, [&](Slab& s) { return s.used + size <= s.size; });
  if (roomy != slabs.end()) {
    // The next small loan then passes no full slab.
    slabs.splice(slabs.begin(), slabs, roomy);
    return &*roomy;
  }
  std::size_t total = trim(memory, SIZE_MAX);
  if (total + size > budget_) total = trim(memory, 0);
  if (total + size > budget_) return nullptr;
  size = std::min(rounded(size, kSlabUnit), budget_ - total);
  // The record comes first: if it could not be made later, the bytes would leak.
  std::list<Slab> made(1);
  made.front().memory = memory;
  made.front().size = size;
  made.front().bytes = static_cast<std::byte*>(machine_.allocate_scratch(memory, size));
  slabs.splice(slabs.begin(), made);
  return &slabs.front();
}

std::size_t ScratchPool::trim(Memory memory, std::size_t keep) {
  std::size_t unused = 0;
  std::size_t total = 0;
  slabs_[memory.id].remove_if([&](const Slab& slab) {
    if (slab.loans == 0 && unused + slab.size > keep) {
      machine_.free_scratch(memory, slab.bytes, slab.size);
      return true;
    }
    if (slab.loans == 0) unused += slab.size;
    total += slab.size;
    return false;
  });
  return total;
}

}  // namespace ferry::runtime
