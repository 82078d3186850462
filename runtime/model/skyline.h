#pragma once

#include "runtime/model/boxes.h"

namespace ferry::runtime {

/// True only if no two boxes share a point. It takes a few steps a box, and gives up on lists that
/// would need more. The boxes are sorted, have rank 2 or more, and lie within `Box::of(extents)`.
bool plainly_disjoint(const PackedBoxes& boxes, const Point& extents);

}  // namespace ferry::runtime
