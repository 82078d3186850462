#pragma once

// A direct case as nested loops, for what Ferry is compared with. It owes nothing to the planner.

#include <cstdint>
#include <vector>

#include "harness/workload/geometry.h"

namespace ferry::harness {

/// One loop, with its steps in bytes.
struct Axis {
  std::int64_t extent = 1;
  std::int64_t from = 0;
  std::int64_t to = 0;

  friend auto operator<=>(const Axis&, const Axis&) = default;
};

/// Loops around the move of `size` bytes. Offsets count from the start of each side's slot.
struct Nest {
  std::int64_t from = 0;
  std::int64_t to = 0;
  std::int64_t size = 0;
  std::vector<Axis> axes{};  ///< The innermost first.

  /// Joins the loops, and then the moves, that follow on from each other on both sides.
  void merge();
  /// Orders the loops by one side's steps, and merges them.
  void follow(std::int64_t Axis::*side);
  /// Calls `visit(from, to)` in each turn of the loops, leaving out the first `inner` of them.
  template <class Visit>
  void for_each(std::size_t inner, const Visit& visit) const {
    walk(axes.size(), inner, from, to, visit);
  }

 private:
  template <class Visit>
  void walk(std::size_t level, std::size_t inner, std::int64_t in, std::int64_t out,
            const Visit& visit) const {
    if (level <= inner) return visit(in, out);
    const Axis axis = axes[level - 1];
    for (std::int64_t i = 0; i < axis.extent; ++i) {
      walk(level - 1, inner, in + i * axis.from, out + i * axis.to, visit);
    }
  }
};

/// Whether fields of one size become one more loop, or each has a nest of its own.
enum class LikeFields : bool { apart, looped };

/// The nests that move a box of the domain, in the destination's order. Where both sides are
/// interleaved, records move whole.
std::vector<Nest> nests_of(const Geometry& geometry, const Box& box, LikeFields like_fields);

}  // namespace ferry::harness
