#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "ferry/reduction.h"
#include "kernels/host/combine.h"
#include "kernels/host/shapes.h"
#include "kernels/host/spin_lock.h"

namespace ferry::host {

/// Guards shared values that no atomic covers. A value's lock follows from the page it starts in.
class LockStripes {
 public:
  static constexpr std::uintptr_t kPage = 4096;

  SpinLock& of(std::uintptr_t page) { return locks_[page % locks_.size()]; }

 private:
  std::array<SpinLock, 251> locks_;  // A prime, so that strided pages spread out.
};

/// Applies one reduction. Elements are single values.
class Reducer {
 public:
  /// `locks` is null if nobody else touches the destination.
  Reducer(const ReductionTable& table, LockStripes* locks)
      : table_(table), combiners_(combiners_of(table)), locks_(locks) {}

  const ReductionTable& table() const { return table_; }
  /// Null if there is none.
  IndexedKernel scatter_kernel() const { return locks_ == nullptr ? combiners_.scatter : nullptr; }

  void apply(const Plane& plane) const;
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
};

}  // namespace ferry::host
