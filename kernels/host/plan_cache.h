#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "ferry/detail/inline_vector.h"
#include "ferry/detail/spin_lock.h"
#include "kernels/host/tuning.h"

namespace ferry::host {

/// All the numbers that a kernel's plan depends on.
using Signature = detail::InlineVector<std::int64_t, 96>;

/// The last few plans that kernels made on each CPU. Making one takes as long as moving 64 KiB, and
/// every share of every repeat of a transfer would make the same again.
class PlanCache {
 public:
  /// What it holds. A plan may change as it runs, since only one thread has it at a time.
  struct Entry {
    virtual ~Entry() = default;
  };

  enum class Kind : std::uint8_t { tiles, records };

  PlanCache();

  /// Calls `use` with a plan for these terms, made now unless one has their `signature()`. `cache`
  /// may be null.
  template <class Plan, class Terms, class Use>
  static void with(PlanCache* cache, const Terms& terms, Use use) {
    if (cache == nullptr) return with_fresh<Plan>(terms, use);
    Shelf& shelf = cache->own_shelf();
    const std::unique_lock guard(shelf.lock, std::try_to_lock);
    if (!guard) return with_fresh<Plan>(terms, use);
    Slot& slot = shelf.slot_for(Plan::kKind, terms.signature());
    if (!slot.plan) slot.plan = std::make_unique<Plan>(terms);
    use(static_cast<Plan&>(*slot.plan));
  }

 private:
  struct Slot {
    Kind kind{};
    Signature signature{};
    std::unique_ptr<Entry> plan{};
  };

  struct alignas(kLine) Shelf {
    /// The slot with this signature; or the oldest, which is emptied and given it.
    Slot& slot_for(Kind kind, const Signature& signature);

    detail::SpinLock lock{};
    std::size_t oldest = 0;
    std::array<Slot, kTuning.plans_per_cpu> slots{};
  };

  /// Apart from its caller, which then does not pay for the plan's frame.
  template <class Plan, class Terms, class Use>
  [[gnu::noinline]] static void with_fresh(const Terms& terms, Use& use) {
    Plan plan(terms);
    use(plan);
  }

  Shelf& own_shelf();

  std::vector<Shelf> shelves_;
};

}  // namespace ferry::host
