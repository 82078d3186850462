#include "kernels/host/itinerary.h"

#include <algorithm>

#include "kernels/host/lattice.h"

namespace ferry::host {

Route::Route(std::span<const CellLoop> loops, const Counters& extents, bool has_inner) {
  const auto extent_of = [&](const CellLoop& loop) { return loop.inner * extents[loop.axis]; };
  if (has_inner && !loops.empty()) {
    extent = extent_of(loops[0]);
    step = loops[0].step;
    loops = loops.subspan(1);
  }
  const auto list = [&](Spot CellLoop::*stride) {
    Lattice<Spot, kMaxStarts> spots;
    for (const CellLoop& loop : loops) spots.extend(extent_of(loop), loop.*stride, loop.by);
    return std::vector(spots.points().begin(), spots.points().end());
  };
  starts = list(&CellLoop::step);
  const auto is_tabled = [](const CellLoop& loop) {
    return loop.entry_step.from != 0 || loop.entry_step.to != 0;
  };
  if (std::ranges::any_of(loops, is_tabled)) entries = list(&CellLoop::entry_step);
}

void Route::scramble() {
  for (std::vector<Spot>* const list : {&starts, &entries}) {
    for (std::size_t i = 0; i + 8 <= list->size(); i += 8) {
      std::swap((*list)[i + 1], (*list)[i + 4]);
      std::swap((*list)[i + 3], (*list)[i + 6]);
    }
  }
}

}  // namespace ferry::host
