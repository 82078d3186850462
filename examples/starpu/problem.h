#pragma once

// A periodic 3-D grid, how the ranks share it, and what one process makes of it.

#include <array>
#include <cstdint>
#include <vector>

#include "ferry/ferry.h"

/// No extent divides evenly, so the ranks' shares differ in size.
inline constexpr std::array<std::int64_t, 3> kExtents{45, 37, 54};
inline constexpr int kSteps = 12;

/// Where one process keeps a point. It wraps around, and x is the fastest.
std::size_t index_of(std::int64_t x, std::int64_t y, std::int64_t z);
double initial_value(std::int64_t x, std::int64_t y, std::int64_t z);

/// The seven-point stencil, over `at(x, y, z)`.
template <class At>
double smoothed(At at, std::int64_t x, std::int64_t y, std::int64_t z) {
  return (at(x, y, z) + at(x - 1, y, z) + at(x + 1, y, z) + at(x, y - 1, z) + at(x, y + 1, z) +
          at(x, y, z - 1) + at(x, y, z + 1)) /
         7;
}

template <class Visit>
void for_each_point(const ferry::Box& box, Visit visit) {
  for (std::int64_t x = box.lo[0]; x < box.lo[0] + box.extents[0]; ++x) {
    for (std::int64_t y = box.lo[1]; y < box.lo[1] + box.extents[1]; ++y) {
      for (std::int64_t z = box.lo[2]; z < box.lo[2] + box.extents[2]; ++z) visit(x, y, z);
    }
  }
}

/// The grid after `kSteps` sweeps and then a running sum along x.
std::vector<double> solve_in_one_process();

/// A grid of ranks over x and y. The stencil works on pencils along z, and the sums on pencils
/// along x.
class Decomposition {
 public:
  explicit Decomposition(int ranks);

  ferry::Box z_pencils(int rank) const;
  /// These are shared out along z, so each rank needs a piece of every other's.
  ferry::Box x_pencils(int rank) const;
  /// The rank one `step` away along x or y.
  int neighbour(int rank, std::size_t dimension, int step) const;

 private:
  std::array<int, 2> place_of(int rank) const { return {rank / counts_[1], rank % counts_[1]}; }

  std::array<int, 2> counts_;
};
