#pragma once

#include "tests/conformance/arrays.h"

namespace ferry::conformance {

/// A side of a transfer, and what it means.
struct ModelSide {
  Side side;
  Locate locate;
};

struct IndexDraw {
  Box points;  ///< The bounds of the index array.
  Palette palette;
  bool unique = false;  ///< Needs a target with at least as many points.
  bool some_bad = false;
};

/// `target`, whose first `rank` dimensions are reached through a random index array of any kind:
/// points or ranges, of any width, in any layout, perhaps itself indirect or passed by value.
ModelSide draw_indirect(ArrayMaker& maker, Random& random, const Array& target, std::size_t rank,
                        const IndexDraw& draw);

}  // namespace ferry::conformance
