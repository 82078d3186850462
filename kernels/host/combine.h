#pragma once

#include <cstddef>
#include <cstdint>

#include "ferry/reduction.h"
#include "kernels/host/indexed.h"
#include "kernels/host/shapes.h"

namespace ferry::host {

/// Combines whole lines, of any alignment, each `*_stride` bytes after the last.
using CombineLines = ReductionTable::Run;

/// The loops of one reduction. Any but `run` may be null.
struct Combiners {
  ReductionTable::Run run = nullptr;
  ReductionTable::Run run_atomically = nullptr;
  CombineLines lines = nullptr;
  void (*singles)(const Singles&) = nullptr;
  IndexedKernel scatter = nullptr;
};

/// A user's own loops, or the built-in ones. With no `run`, the host cannot apply the reduction.
Combiners combiners_of(const ReductionTable& table);

/// The vector loop of a built-in reduction.
CombineLines line_combiner(Operator op, Scalar scalar);

}  // namespace ferry::host
