#pragma once

#include <cstdint>
#include <vector>

#include "harness/workload/array.h"

namespace ferry::harness {

/// The shapes that a case stands for.
struct Geometry {
  /// Throws `InputError` if the case has too many pieces or ranges. `given` must outlive this.
  explicit Geometry(const Case& given);

  /// The bytes that one request of a chain moves, or all the requests of any other case.
  std::int64_t link_payload() const { return points * spec.record_size(); }
  std::int64_t payload() const { return link_payload() * spec.chain_length; }
  /// The side that an indirect case reaches through its indices.
  const Array& target() const { return spec.gathers() ? source : destination; }

  const Case& spec;
  std::vector<Box> pieces{};    ///< Disjoint, and none is empty.
  std::vector<Range> ranges{};  ///< Of the target, for `gather_ranges`.
  std::int64_t points = 0;
  Array source{};
  Array destination{};
  Array indices{};
};

}  // namespace ferry::harness
