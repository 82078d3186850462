#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "ferry/detail/spin_lock.h"
#include "ferry/reduction.h"
#include "kernels/host/combine.h"
#include "kernels/host/shapes.h"

namespace ferry::host {

/// Guards shared values that no atomic covers. A value's lock follows from the page it starts in.
class LockStripes {
 public:
  static constexpr std::uintptr_t kPage = 4096;

  detail::SpinLock& of(std::uintptr_t page) { return locks_[page % locks_.size()]; }

 private:
  struct alignas(kLine) Stripe : detail::SpinLock {};

  std::array<Stripe, 251> locks_;  // A prime, so that strided pages spread out.
};

/// Applies one reduction. Elements are single values.
class Reducer {
 public:
  /// `locks` is null if nobody else touches the destination.
  Reducer(const ReductionTable& table, LockStripes* locks, bool prefetches = true)
      : table_(table), combiners_(combiners_of(table)), locks_(locks), prefetches_(prefetches) {}

  const ReductionTable& table() const { return table_; }
  /// Null if there is none.
  IndexedKernel scatter_kernel() const { return locks_ == nullptr ? combiners_.scatter : nullptr; }

  /// Whether one call of a vector loop does the whole plane, however short its rows.
  bool takes_rows(const Plane& plane) const {
    return has_vectors() && plane.inner.to == plane.element && plane.inner.from == plane.element;
  }
  bool has_vectors() const { return locks_ == nullptr && combiners_.rows != nullptr; }

  void apply(const Plane& plane) const;
  /// Its elements are contiguous values, of one size on both sides. Nothing is prefetched.
  void apply(const Course& course) const;
  void apply(const Strips& strips) const;
  void apply(const Singles& singles) const;

 private:
  void run(std::byte* to, const std::byte* from, Axis axis) const;
  void run_alone(std::byte* to, const std::byte* from, Axis axis) const;
  void run_shared(std::byte* to, const std::byte* from, Axis axis) const;
  /// Many values into one, for a built-in reduction.
  void accumulate(std::byte* to, const std::byte* from, Axis axis) const;
  /// One line of copies of `value`.
  std::array<std::byte, kLine> line_of(const std::byte* value) const;

  const ReductionTable& table_;
  Combiners combiners_;
  LockStripes* locks_;
  bool prefetches_;
};

}  // namespace ferry::host
