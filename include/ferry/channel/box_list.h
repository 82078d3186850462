#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace ferry {

/// Disjoint, non-empty boxes with no negative coordinate. Immutable and shared, so a channel may
/// keep what it derives from a list for as long as the list lives.
struct BoxList {
  std::size_t rank = 0;
  /// For each box, `rank` lower coordinates and then `rank` extents.
  std::vector<std::int64_t> words{};
  /// For each box, how many points come before it; then the total.
  std::vector<std::int64_t> starts{};
  /// For each dimension, one past the highest coordinate.
  std::vector<std::int64_t> reach{};

  std::size_t size() const { return starts.size() - 1; }
  const std::int64_t* lo(std::size_t box) const { return words.data() + 2 * rank * box; }
  const std::int64_t* extents(std::size_t box) const { return lo(box) + rank; }
  /// The box that holds the point with this number.
  std::size_t box_of(std::int64_t point) const {
    const auto next = std::upper_bound(starts.begin(), starts.end(), point);
    return static_cast<std::size_t>(next - starts.begin()) - 1;
  }
};

/// A search tree over boxes, flat so that a GPU can walk it with no stack. Start at node 0. If the
/// point is outside a node's box, go to its `skip`; if inside, a leaf is the answer, and an inner
/// node leads to the next node. Reaching `size()` means that no box holds the point.
struct BoxTree {
  static constexpr std::int64_t kInner = -1;

  std::size_t rank = 0;
  /// For each node: `rank` lower coordinates, `rank` extents, `skip`, and its box or `kInner`.
  std::vector<std::int64_t> words{};

  std::size_t node_words() const { return 2 * rank + 2; }
  std::size_t size() const { return words.size() / node_words(); }
};

}  // namespace ferry
