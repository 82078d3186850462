#pragma once

// Random parts of steps.

#include <cstdint>
#include <vector>

#include "ferry/channel/step.h"
#include "tests/channels/host/reference.h"
#include "tests/channels/host/rig.h"

namespace ferry::host::test {

using Numbers = std::vector<std::int64_t>;

/// Byte strides for some extents, and the offsets that they span.
struct Storage {
  Numbers strides{};
  Range span{};
};

enum class Role : std::uint8_t {
  destination,
  source,    ///< May also have strides of 0.
  constant,  ///< Has nothing else.
};

/// How a step combines, and what its elements are.
struct Operation {
  std::int64_t to_size = 0;
  std::int64_t from_size = 0;
  std::shared_ptr<const ReductionTable> reduction{};
  Combine combine{};
  bool shared = false;
};

Operation draw_store(Random& random);
/// Built in or a user's, and one whose result does not depend on the order.
Operation draw_reduction(Random& random);

/// Tiny, odd and power-of-two extents, with at most `points` points.
Numbers draw_extents(Random& random, std::size_t rank, std::int64_t points);
/// Dimensions lie in `order`, now and then padded or reversed.
Storage draw_storage(Random& random, const Numbers& extents, const std::vector<std::size_t>& order,
                     std::int64_t element, Role role);
/// Adds the axes that the storages have from dimension `first` on, in the form that steps promise.
void add_axes(Nest& nest, const Numbers& extents, const Storage& from, const Storage& to,
              std::size_t first, bool reduces);

/// Disjoint boxes within `extents`, in no order, and a range of their points.
Points draw_points(Random& random, const Numbers& extents);

/// How many elements of this size a step moves.
std::int64_t draw_count(Random& random, std::int64_t element);

}  // namespace ferry::host::test
