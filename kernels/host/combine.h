#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "ferry/reduction.h"
#include "kernels/host/course.h"
#include "kernels/host/indexed.h"
#include "kernels/host/shapes.h"

namespace ferry::host {

/// Combines rows of `bytes` contiguous bytes, of any alignment, from each of the `starts`.
using CombineRows = void (*)(std::byte* to, const std::byte* from, std::int64_t bytes, Axis rows,
                             std::span<const Spot> starts, bool prefetches);

/// The loops of one reduction. Any but `run` may be null.
struct Combiners {
  ReductionTable::Run run = nullptr;
  ReductionTable::Run run_atomically = nullptr;
  CombineRows rows = nullptr;
  void (*singles)(const Singles&) = nullptr;
  IndexedKernel scatter = nullptr;
};

/// A user's own loops, or the built-in ones.
Combiners combiners_of(const ReductionTable& table);

/// Whether the host has loops for it.
bool can_apply(const ReductionTable& table);

/// The vector loop of a built-in reduction.
CombineRows row_combiner(Operator op, Scalar scalar);

}  // namespace ferry::host
