#pragma once

// What a user would compile for a GPU. It is apart from the tests because hipcc 5.2 crashes on
// GoogleTest's headers.

#include <vector>

#include "ferry/reduction.h"
#include "ferry/window.h"

namespace ferry::testing {

/// Reductions that go by locks and by swaps of several sizes, and a fold.
std::vector<Reduction> user_reductions();

inline constexpr unsigned kTileRows = 5;
inline constexpr unsigned kTileColumns = 7;

/// Stores each value of one window's tile, plus 1000, in another's, with one block of this shape.
void launch_carry_tile(const Window<const int>& from, const Window<int>& to, unsigned width,
                       unsigned height);

}  // namespace ferry::testing
