#pragma once

#include <cstddef>

#include "harness/support/team.h"
#include "harness/workload/indices.h"

namespace ferry::harness {

/// An array in a slot of ordinary host memory.
struct HostArray {
  const Array& array;
  std::byte* slot;
};

/// Does to `to` what one request for all the pieces of a case must do, with plain loops.
void apply_reference(const Geometry& geometry, const Indices& indices, HostArray from, HostArray to,
                     Team& team);

}  // namespace ferry::harness
