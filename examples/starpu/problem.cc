#include "examples/starpu/problem.h"

#include <utility>

namespace {

/// Narrows one dimension of `box` to share number `share` of `shares`.
void take_share(ferry::Box& box, std::size_t dimension, int share, int shares) {
  box.lo[dimension] = kExtents[dimension] * share / shares;
  box.extents[dimension] = kExtents[dimension] * (share + 1) / shares - box.lo[dimension];
}

ferry::Box whole_grid() { return ferry::Box::of({kExtents[0], kExtents[1], kExtents[2]}); }

}  // namespace

std::size_t index_of(std::int64_t x, std::int64_t y, std::int64_t z) {
  const auto [nx, ny, nz] = kExtents;
  return static_cast<std::size_t>((x + nx) % nx + nx * ((y + ny) % ny + ny * ((z + nz) % nz)));
}

double initial_value(std::int64_t x, std::int64_t y, std::int64_t z) {
  return static_cast<double>(index_of(x, y, z) * 2654435761U % 1009);
}

std::vector<double> solve_in_one_process() {
  std::vector<double> now(static_cast<std::size_t>(whole_grid().volume()));
  std::vector<double> next = now;
  for_each_point(whole_grid(),
                 [&](auto... point) { now[index_of(point...)] = initial_value(point...); });
  const auto old = [&](auto... point) { return now[index_of(point...)]; };
  for (int step = 0; step < kSteps; ++step) {
    for_each_point(whole_grid(),
                   [&](auto... point) { next[index_of(point...)] = smoothed(old, point...); });
    std::swap(now, next);
  }
  for_each_point(whole_grid(), [&](std::int64_t x, std::int64_t y, std::int64_t z) {
    if (x != 0) now[index_of(x, y, z)] += old(x - 1, y, z);
  });
  return now;
}

Decomposition::Decomposition(int ranks) : counts_{ranks, 1} {
  for (int columns = 2; columns * columns <= ranks; ++columns) {
    if (ranks % columns == 0) counts_ = {ranks / columns, columns};
  }
  if (counts_[0] > kExtents[0] / 2 || ranks > kExtents[2]) {
    throw ferry::Error(ferry::Code::invalid_argument, "the grid is too small for so many ranks");
  }
}

ferry::Box Decomposition::z_pencils(int rank) const {
  ferry::Box box = whole_grid();
  for (std::size_t d = 0; d < 2; ++d) take_share(box, d, place_of(rank)[d], counts_[d]);
  return box;
}

ferry::Box Decomposition::x_pencils(int rank) const {
  ferry::Box box = whole_grid();
  take_share(box, 2, rank, counts_[0] * counts_[1]);
  return box;
}

int Decomposition::neighbour(int rank, std::size_t dimension, int step) const {
  std::array<int, 2> place = place_of(rank);
  place[dimension] = (place[dimension] + step + counts_[dimension]) % counts_[dimension];
  return place[0] * counts_[1] + place[1];
}
