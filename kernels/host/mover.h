#pragma once

#include <optional>

#include "ferry/channel/step.h"
#include "kernels/host/block.h"
#include "kernels/host/fill.h"
#include "kernels/host/plan_cache.h"
#include "kernels/host/reducer.h"
#include "kernels/host/seam.h"
#include "kernels/host/shapes.h"

namespace ferry::host {

/// Stores or reduces, as a step asks, and picks the inner loop for each shape. It serves one thread
/// for one share; the writes are complete and visible once it is destroyed.
class Mover {
 public:
  /// Without `plans`, it makes each one afresh.
  Mover(const Step& step, LockStripes& locks, PlanCache* plans = nullptr);
  Mover(const Mover&) = delete;
  Mover& operator=(const Mover&) = delete;
  ~Mover();

  /// Null to store.
  const Reducer* reducer() const { return reducer_ ? &*reducer_ : nullptr; }
  /// Whether long runs are written past the caches.
  bool streams() const { return streams_; }
  /// Whether the data is likely to be far enough from the core for prefetching to pay.
  bool prefetches() const { return transfer_bytes_ >= kTuning.prefetch_bytes; }
  /// Whether it cannot be in the caches.
  bool is_past_caches() const { return is_past_caches_; }
  PlanCache* plans() const { return plans_; }

  /// Moves a portion of a simplified block. Which bytes that is does not depend on the source's
  /// address.
  void move(const Block& block, Portion portion = {});
  void move(const Plane& plane);
  void move(const Strips& strips);
  void move(const Singles& singles);
  /// The loop that does this mover's work on an `Indexed`, or null.
  IndexedKernel indexed_kernel(std::int64_t element, bool scatters) const;

 private:
  void move_by_planes(const Block& block);
  void move_as_given(const Plane& plane);
  void fill(const Plane& plane);

  Pattern pattern_;
  Seam seam_;
  std::optional<Reducer> reducer_;
  bool streams_;
  bool is_past_caches_;
  std::int64_t transfer_bytes_;
  PlanCache* plans_;
};

}  // namespace ferry::host
