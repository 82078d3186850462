#include "runtime/planner/walks.h"

#include <algorithm>
#include <numeric>

#include "runtime/model/arithmetic.h"
#include "runtime/model/box_tree.h"

namespace ferry::runtime {
namespace {

std::vector<std::size_t> memory_order(std::span<const Part* const> operands, std::size_t rank) {
  std::vector<std::size_t> order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t d) {
    for (const Part* operand : operands) {
      if (operand->bounds.extents[d] > 1 && operand->strides[d] != 0) {
        return magnitude(operand->strides[d]);
      }
    }
    return std::int64_t{INT64_MAX};
  });
  return order;
}

/// The tour as one run of evenly spaced points, if every operand allows it.
std::optional<Tour> as_one_run(std::span<const Part* const> operands,
                               std::span<const std::size_t> order) {
  Tour tour{.points = {}, .walks = std::vector<Walk>(operands.size())};
  for (const std::size_t d : order) {
    const std::int64_t extent = operands[0]->bounds.extents[d];
    if (extent == 1) continue;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      std::int64_t& step = tour.walks[i].per_point;
      if (tour.points.count == 1) step = operands[i]->strides[d];
      if (operands[i]->strides[d] != step * tour.points.count) return {};
    }
    tour.points.count *= extent;
  }
  return tour;
}

/// Cuts boxes where blocks end, and gives each the number of its block as one more coordinate. The
/// address is affine in that.
PackedBoxes with_block_numbers(const BoxList& list, const Blocking& blocking) {
  PackedBoxes cut(list.rank + 1);
  const std::size_t d = blocking.dimension;
  for (std::size_t i = 0; i < list.size(); ++i) {
    Box box = product(box_at(list, i), {{0}, {1}});
    for (const std::int64_t end = box.lo[d] + box.extents[d]; box.lo[d] < end;
         box.lo[d] += box.extents[d]) {
      box.extents[d] = std::min(end, next_block(blocking, box.lo[d])) - box.lo[d];
      box.lo.back() = magnitude(blocks_passed(blocking, box.lo[d]));
      cut.push_back(box);
    }
  }
  return cut;
}

std::vector<std::int64_t> words_of(std::int64_t tag, const Box& box) {
  std::vector<std::int64_t> words{tag};
  words.insert(words.end(), box.lo.begin(), box.lo.end());
  words.insert(words.end(), box.extents.begin(), box.extents.end());
  return words;
}

}  // namespace

PackedBoxes as_rows(const BoxList& list) {
  PackedBoxes rows(list.rank);
  for (std::size_t i = 0; i < list.size(); ++i) {
    const Box box = box_at(list, i);
    Box row{box.lo, Point::filled(list.rank, 1)};
    row.extents[0] = box.extents[0];
    for (std::size_t d = 0; d < list.rank;) {
      rows.push_back(row);
      for (d = 1; d < list.rank && ++row.lo[d] == box.lo[d] + box.extents[d]; ++d) {
        row.lo[d] = box.lo[d];
      }
    }
  }
  rows.sort();
  return rows;
}

template <class Make>
std::shared_ptr<const BoxList> Surveyor::derive(Key key, Make make) {
  std::shared_ptr<const BoxList>& list = derived_[std::move(key)];
  if (!list) list = make().into_list();
  return list;
}

std::shared_ptr<const BoxList> Surveyor::within(const Box& box) {
  const std::shared_ptr<const BoxList>& all = space_.boxes;
  if (!all || box == dimensions(space_.box, 0, all->rank)) return all;
  if (!tree_) tree_ = build_tree({all->rank, all->words});
  return derive({nullptr, words_of(kClipped, box)}, [&] {
    PackedBoxes clipped(all->rank);
    const Point origin = Point::filled(all->rank, 0);
    for (const std::size_t i : overlapping(*tree_, box)) {
      Box inside = intersection(box_at(*all, i), box);
      translate(inside, box.lo, origin);
      clipped.push_back(inside);
    }
    return clipped;
  });
}

Tour Surveyor::tour(std::shared_ptr<const BoxList> boxes, std::size_t rank,
                    std::span<const Part* const> operands, Sequence sequence) {
  const auto blocked = [&](const Part* operand) {
    return operand->blocking && operand->blocking->dimension < rank;
  };
  std::vector<std::size_t> order =
      memory_order(operands.first(sequence == Sequence::memory ? operands.size() : 0), rank);
  if (!boxes) {
    std::optional<Tour> run = as_one_run(operands, order);
    if (run && std::ranges::none_of(operands, blocked)) return std::move(*run);
    const Box box = Box::of(dimensions(operands[0]->bounds, 0, rank).extents);
    boxes = derive({nullptr, words_of(kWhole, box)}, [&] {
      PackedBoxes one(rank);
      one.push_back(box);
      return one;
    });
  } else if (sequence == Sequence::domain && rank > 1) {
    boxes = derive({boxes, {kRows}}, [&] { return as_rows(*boxes); });
  }

  Tour tour{.points = {}, .walks = std::vector<Walk>(operands.size())};
  for (std::size_t i = 0; i < operands.size(); ++i) {
    tour.walks[i].per_coordinate.assign(operands[i]->strides.begin(),
                                        operands[i]->strides.begin() + rank);
  }
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (!blocked(operands[i])) continue;
    const Blocking& blocking = *operands[i]->blocking;
    const auto dimension = static_cast<std::int64_t>(blocking.dimension);
    boxes = derive({boxes, {kBlocks, dimension, blocking.length, blocking.phase, blocking.step}},
                   [&] { return with_block_numbers(*boxes, blocking); });
    order.push_back(order.size());
    for (Walk& walk : tour.walks) walk.per_coordinate.push_back(0);
    tour.walks[i].per_coordinate.back() = blocking.step > 0 ? blocking.jump : -blocking.jump;
  }
  tour.points = {.count = boxes->starts.back(), .boxes = boxes, .order = std::move(order)};
  return tour;
}

}  // namespace ferry::runtime
