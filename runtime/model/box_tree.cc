#include "runtime/model/box_tree.h"

#include <algorithm>
#include <limits>
#include <numeric>

namespace ferry::runtime {
namespace {

void add_node(const PackedBoxes& boxes, std::span<std::size_t> members, BoxTree& tree) {
  const std::size_t rank = tree.rank;
  const std::size_t node = tree.words.size();
  tree.words.resize(node + tree.node_words());
  // Split where the most boxes fit side by side: long thin boxes then part the short way.
  std::size_t split = 0;
  double best = 0;
  for (std::size_t d = 0; d < rank; ++d) {
    std::int64_t lo = std::numeric_limits<std::int64_t>::max();
    std::int64_t end = std::numeric_limits<std::int64_t>::min();
    double total = 0;
    for (const std::size_t member : members) {
      const auto words = boxes.words(member);
      lo = std::min(lo, words[d]);
      end = std::max(end, words[d] + words[rank + d]);
      total += static_cast<double>(words[rank + d]);
    }
    tree.words[node + d] = lo;
    tree.words[node + rank + d] = end - lo;
    if (const double room = static_cast<double>(end - lo) / total; room > best) {
      best = room;
      split = d;
    }
  }
  if (members.size() == 1) {
    tree.words[node + 2 * rank + 1] = static_cast<std::int64_t>(members[0]);
  } else {
    tree.words[node + 2 * rank + 1] = BoxTree::kInner;
    const std::size_t half = members.size() / 2;
    if (rank != 0) {
      std::ranges::nth_element(members, members.begin() + static_cast<std::ptrdiff_t>(half), {},
                               [&](std::size_t member) { return boxes.words(member)[split]; });
    }
    add_node(boxes, members.first(half), tree);
    add_node(boxes, members.subspan(half), tree);
  }
  tree.words[node + 2 * rank] = static_cast<std::int64_t>(tree.size());
}

}  // namespace

BoxTree build_tree(const PackedBoxes& boxes) {
  BoxTree tree{.rank = boxes.rank()};
  std::vector<std::size_t> members(boxes.size());
  std::iota(members.begin(), members.end(), 0);
  tree.words.reserve(2 * members.size() * tree.node_words());
  if (!members.empty()) add_node(boxes, members, tree);
  return tree;
}

std::vector<std::size_t> lowest_numbers(const BoxTree& tree) {
  const auto word = [&](std::size_t node, std::size_t after_box) {
    return tree.words[node * tree.node_words() + 2 * tree.rank + after_box];
  };
  std::vector<std::size_t> lowest(tree.size());
  for (std::size_t node = lowest.size(); node-- > 0;) {
    // An inner node's first child follows it, and skips to the second.
    lowest[node] =
        word(node, 1) != BoxTree::kInner
            ? static_cast<std::size_t>(word(node, 1))
            : std::min(lowest[node + 1], lowest[static_cast<std::size_t>(word(node + 1, 0))]);
  }
  return lowest;
}

std::vector<std::size_t> overlapping(const BoxTree& tree, const Box& box) {
  std::vector<std::size_t> found;
  visit_overlapping(
      tree, box, [](std::size_t) { return true; },
      [&](std::size_t number) {
        found.push_back(number);
        return true;
      });
  std::ranges::sort(found);
  return found;
}

}  // namespace ferry::runtime
