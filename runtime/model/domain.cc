#include "ferry/domain.h"

#include <algorithm>
#include <array>

#include "ferry/limits.h"
#include "runtime/model/box_tree.h"
#include "runtime/model/refusal.h"
#include "runtime/model/skyline.h"

namespace ferry {
namespace {

using namespace runtime;

/// Each box keeps the points that no box before it holds.
PackedBoxes remove_overlaps(const PackedBoxes& sorted) {
  // A box that many others overlap is usually covered by a few of them, so try those first.
  constexpr std::size_t kHolesAtOnce = 16;
  const std::size_t most = (std::size_t{1} << 20) + 16 * sorted.size();
  const BoxTree tree = build_tree(sorted);
  const std::vector<std::size_t> lowest = lowest_numbers(tree);
  PackedBoxes disjoint(sorted.rank());
  std::vector<Box> holes;
  std::vector<Box> open;
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    // In sorted order, the box before is the likeliest to cover most of this one.
    if (i != 0 && !intersection(sorted[i - 1], sorted[i]).empty()) {
      open = subtract(sorted[i], {sorted[i - 1]});
    } else {
      open.push_back(sorted[i]);
    }
    while (!open.empty()) {
      const Box box = std::move(open.back());
      open.pop_back();
      holes.clear();
      const auto earlier = [&](std::size_t node) { return lowest[node] < i; };
      visit_overlapping(tree, box, earlier, [&](std::size_t other) {
        holes.push_back(sorted[other]);
        return holes.size() < kHolesAtOnce;
      });
      if (holes.empty()) {
        if (disjoint.size() == most) {
          refuse<Code::limit_exceeded>("the domain's ", sorted.size(),
                                       " boxes cut one another into more than ", most,
                                       " boxes; list fewer that cross");
        }
        disjoint.push_back(box);
      } else {
        std::ranges::move(subtract(box, holes), std::back_inserter(open));
      }
    }
  }
  disjoint.sort();
  return disjoint;
}

std::vector<std::int64_t> pack(std::span<const Box> boxes) {
  std::vector<std::int64_t> words;
  if (!boxes.empty() && boxes[0].rank() <= kMaxRank)
    words.reserve(2 * boxes[0].rank() * boxes.size());
  for (const Box& box : boxes) {
    if (box.rank() != boxes[0].rank() || box.lo.size() != box.rank()) {
      refuse("box ", &box - boxes.data(), " of the domain has the lower corner ", box.lo,
             " and the extents ", box.extents, ", but the first has rank ", boxes[0].rank());
    }
    for (const std::int64_t word : box.lo) words.push_back(word);
    for (const std::int64_t word : box.extents) words.push_back(word);
  }
  return words;
}

/// Checks the boxes, drops the empty ones, and gives the smallest box around the rest.
template <class Rank>
Box survey(Rank rank, std::vector<std::int64_t>& words) {
  std::array<std::int64_t, kMaxRank> lo;
  std::array<std::int64_t, kMaxRank> end;
  lo.fill(kMaxCoordinate);
  end.fill(-kMaxCoordinate);
  std::size_t kept = 0;
  for (std::size_t at = 0; at < words.size(); at += 2 * rank) {
    const std::span<const std::int64_t> box(&words[at], 2 * rank);
    bool plain = true;
    for (std::size_t d = 0; d < rank; ++d) {
      plain &= box[d] >= -kMaxCoordinate && box[rank + d] > 0 &&
               box[rank + d] <= kMaxCoordinate - box[d];
    }
    if (!plain) {
      check_box({box.first(rank), box.last(rank)}, "a box of the domain");
      continue;
    }
    for (std::size_t d = 0; d < rank; ++d) {
      lo[d] = std::min(lo[d], box[d]);
      end[d] = std::max(end[d], box[d] + box[rank + d]);
    }
    if (kept != at) std::ranges::copy(box, &words[kept]);
    kept += 2 * rank;
  }
  words.resize(kept);
  if (kept == 0) return Box::of(Point::filled(rank, 0));
  Box bounds;
  for (std::size_t d = 0; d < rank; ++d) {
    bounds.lo.push_back(lo[d]);
    bounds.extents.push_back(end[d] - lo[d]);
  }
  return bounds;
}

template <class Rank>
void count_from(const Point& corner, Rank rank, std::vector<std::int64_t>& words) {
  for (std::size_t at = 0; at < words.size(); at += 2 * rank) {
    for (std::size_t d = 0; d < rank; ++d) words[at + d] -= corner[d];
  }
}

}  // namespace

Domain::Domain(std::span<const Box> boxes)
    : Domain(boxes.empty() ? 1 : boxes[0].rank(), pack(boxes)) {}

Domain::Domain(std::size_t rank, std::vector<std::int64_t> corners_and_extents) : given_(true) {
  std::vector<std::int64_t>& words = corners_and_extents;
  if (rank == 0 && words.empty()) return;
  if (rank > kMaxRank) {
    refuse<Code::limit_exceeded>("the domain has rank ", rank, "; the limit is ", kMaxRank);
  }
  if (rank == 0 || words.size() % (2 * rank) != 0) {
    refuse("a domain of rank ", rank, " takes ", 2 * rank, " numbers a box, but got ",
           words.size());
  }
  if (words.size() / (2 * rank) > kMaxBoxes) {
    refuse<Code::limit_exceeded>("the domain has ", words.size() / (2 * rank),
                                 " boxes; the limit is ", kMaxBoxes);
  }

  with_rank(rank, [&](auto known_rank) {
    bounds_ = survey(known_rank, words);
    count_from(bounds_.lo, known_rank, words);
  });
  if (words.size() <= 2 * rank) return;

  PackedBoxes boxes(rank, std::move(words));
  boxes.sort();
  if (rank == 1) {
    boxes.merge_runs();
  } else if (!plainly_disjoint(boxes, bounds_.extents)) {
    boxes = remove_overlaps(boxes);
  }
  if (boxes.size() <= 1) return;
  const std::shared_ptr<const BoxList> list = std::move(boxes).into_list();
  boxes_.reset(list.get(), DomainsShare{list});
}

std::int64_t Domain::volume() const { return boxes_ ? boxes_->starts.back() : bounds_.volume(); }

}  // namespace ferry
