// Boxes come in order along the last dimension, so each need only start above all that stands on
// its floor, which is cut into as few cells as tell which boxes meet.

#include "runtime/model/skyline.h"

#include <algorithm>
#include <array>
#include <utility>

#include "ferry/limits.h"

namespace ferry::runtime {
namespace {

/// The most table entries, and visits to cells, that it spends on each box.
constexpr std::int64_t kEntriesABox = 16;
constexpr std::int64_t kVisitsABox = 128;
constexpr std::int64_t kSpareEntries = 1024;

using Cells = std::array<std::int64_t, kMaxRank>;

/// For each dimension of the floor and each coordinate, how many cells lie before it. Two intervals
/// meet only if they share a stretch from some box's start to the next end, so those are the cells.
std::vector<std::vector<std::uint32_t>> floor_cells(const PackedBoxes& boxes,
                                                    const Point& extents) {
  constexpr std::uint32_t kStart = 1;
  constexpr std::uint32_t kEnd = 2;
  const std::size_t rank = boxes.rank();
  std::vector<std::vector<std::uint32_t>> cells;
  for (std::size_t d = 0; d + 1 < rank; ++d) cells.emplace_back(extents[d] + 1);
  for (std::size_t box = 0; box < boxes.size(); ++box) {
    const auto words = boxes.words(box);
    for (std::size_t d = 0; d + 1 < rank; ++d) {
      cells[d][words[d]] |= kStart;
      cells[d][words[d] + words[rank + d]] |= kEnd;
    }
  }
  for (std::vector<std::uint32_t>& line : cells) {
    std::uint32_t count = 0;
    bool open = false;
    for (std::uint32_t& edges : line) {
      if ((edges & kEnd) != 0 && std::exchange(open, false)) ++count;
      open |= (std::exchange(edges, count) & kStart) != 0;
    }
  }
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
  if (*std::max_element(extents.begin(), extents.begin() + last) > most_entries) return false;
  const std::vector<std::vector<std::uint32_t>> cells = floor_cells(boxes, extents);
  Cells strides{1};
  for (std::size_t d = 0; d < last; ++d) {
    strides[d + 1] = strides[d] * cells[d].back();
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
    if (visits_left < 0 || !stack(&heights[first], sizes, strides, area == 1 ? 0 : last - 1,
                                  words[last], words[last] + words[rank + last])) {
      return false;
    }
  }
  return true;
}

}  // namespace ferry::runtime
