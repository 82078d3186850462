#pragma once

#include <cstddef>

#include "runtime/model/boxes.h"

namespace ferry::runtime {

/// A balanced tree over boxes that are not empty. They may overlap.
BoxTree build_tree(const PackedBoxes& boxes);

/// Calls `visit` with the number of each box in the tree that shares a point with `box`, for as
/// long as it returns true. It enters only the nodes that `wanted` accepts.
template <class Wanted, class Visit>
void visit_overlapping(const BoxTree& tree, const Box& box, Wanted wanted, Visit visit) {
  const std::size_t rank = tree.rank;
  for (std::size_t node = 0, end = tree.size(); node < end;) {
    const std::int64_t* words = tree.words.data() + node * tree.node_words();
    bool overlaps = wanted(node);
    for (std::size_t d = 0; d < rank && overlaps; ++d) {
      overlaps = words[d] < box.lo[d] + box.extents[d] && box.lo[d] < words[d] + words[rank + d];
    }
    node = overlaps ? node + 1 : static_cast<std::size_t>(words[2 * rank]);
    const std::int64_t leaf = words[2 * rank + 1];
    if (overlaps && leaf != BoxTree::kInner && !visit(static_cast<std::size_t>(leaf))) return;
  }
}

/// For each node, the lowest number of a box below it.
std::vector<std::size_t> lowest_numbers(const BoxTree& tree);

/// The numbers of the boxes in the tree that share a point with `box`, in order.
std::vector<std::size_t> overlapping(const BoxTree& tree, const Box& box);

}  // namespace ferry::runtime
