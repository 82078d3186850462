#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "harness/workload/geometry.h"

namespace ferry::harness {

/// The indices of a case. Both lists are empty for a direct one.
struct Indices {
  /// The slot of the index array, as transfers read it.
  std::vector<std::byte> image{};
  /// For each point of the domain, the position in the target that it goes to or comes from.
  std::vector<std::int64_t> positions{};
};

Indices draw_indices(const Geometry& geometry);
/// The most host memory that `draw_indices` takes.
std::int64_t bytes_to_draw_indices(const Geometry& geometry);

}  // namespace ferry::harness
