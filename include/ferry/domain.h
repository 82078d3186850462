#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "ferry/box.h"

namespace ferry {

struct BoxList;

/// The points to move: a box or a union of boxes. Immutable and cheap to copy. Keep a sparse
/// domain and use it again: it is analysed and sent to a device only once.
///
/// Points are ordered as in a column-major array, dimension 0 fastest, however the boxes were
/// given.
class Domain {
 public:
  /// All the points of the transfer's two sides.
  Domain() = default;
  Domain(Box box) : bounds_(std::move(box)), given_(true) {}
  /// The union of `boxes`, which have one rank and may overlap. Throws `Error` on bad input.
  explicit Domain(std::span<const Box> boxes);
  /// Likewise, from `2 * rank` numbers a box: its lower corner, then its extents.
  Domain(std::size_t rank, std::vector<std::int64_t> corners_and_extents);

  /// False for the default domain.
  bool given() const { return given_; }
  /// The smallest box around the points.
  const Box& bounds() const { return bounds_; }
  /// The number of points, each counted once.
  std::int64_t volume() const;
  /// Disjoint boxes that make up the domain, relative to `bounds().lo`. Null if it is one box.
  const std::shared_ptr<const BoxList>& boxes() const { return boxes_; }

 private:
  Box bounds_;
  std::shared_ptr<const BoxList> boxes_;
  bool given_ = false;
};

}  // namespace ferry
