// Boxes come in order along the last dimension, so each need only start above all that stands on
// its floor. The floor has a cell only between coordinates where some box has an edge.

#include "runtime/model/skyline.h"

#include <array>
#include <numeric>

#include "ferry/limits.h"

namespace ferry::runtime {
namespace {

/// The most table entries, and visits to cells, that it spends on each box.
constexpr std::int64_t kEntriesABox = 16;
constexpr std::int64_t kVisitsABox = 128;
constexpr std::int64_t kSpareEntries = 1024;

using Cells = std::array<std::int64_t, kMaxRank>;

/// For each coordinate along `d`, the number of the cell that starts there.
std::vector<std::uint32_t> cells_along(const PackedBoxes& boxes, std::size_t d,
                                       std::int64_t extent) {
  std::vector<std::uint32_t> cells(static_cast<std::size_t>(extent) + 1);
  for (std::size_t box = 0; box < boxes.size(); ++box) {
    const auto words = boxes.words(box);
    cells[words[d]] = cells[words[d] + words[boxes.rank() + d]] = 1;
  }
  std::exclusive_scan(cells.begin(), cells.end(), cells.begin(), std::uint32_t{0});
  return cells;
}

/// Raises the cells to `top`, and says whether all were at or below `bottom`.
bool stack(std::int64_t* heights, const Cells& sizes, const Cells& strides, std::size_t d,
           std::int64_t bottom, std::int64_t top) {
  bool free = true;
  for (std::int64_t i = 0; i < sizes[d]; ++i) {
    free &= d == 0 ? std::exchange(heights[i], top) <= bottom
                   : stack(heights + i * strides[d], sizes, strides, d - 1, bottom, top);
  }
  return free;
}

}  // namespace

bool plainly_disjoint(const PackedBoxes& boxes, const Point& extents) {
  const std::size_t rank = boxes.rank();
  const std::size_t last = rank - 1;
  const auto count = static_cast<std::int64_t>(boxes.size());
  const std::int64_t most_entries = kEntriesABox * count + kSpareEntries;
  std::vector<std::vector<std::uint32_t>> cells;
  Cells strides{1};
  for (std::size_t d = 0; d < last; ++d) {
    if (extents[d] > most_entries) return false;
    strides[d + 1] = strides[d] * cells.emplace_back(cells_along(boxes, d, extents[d])).back();
    if (strides[d + 1] > most_entries) return false;
  }

  std::vector<std::int64_t> heights(static_cast<std::size_t>(strides[last]));
  std::int64_t visits_left = kVisitsABox * count;
  Cells sizes{};
  for (std::size_t box = 0; box < boxes.size(); ++box) {
    const auto words = boxes.words(box);
    std::int64_t first = 0;
    std::int64_t area = 1;
    for (std::size_t d = 0; d < last; ++d) {
      const std::int64_t cell = cells[d][words[d]];
      first += cell * strides[d];
      area *= sizes[d] = cells[d][words[d] + words[rank + d]] - cell;
    }
    visits_left -= area;
    if (visits_left < 0 || !stack(&heights[first], sizes, strides, last - 1, words[last],
                                  words[last] + words[rank + last])) {
      return false;
    }
  }
  return true;
}

}  // namespace ferry::runtime
