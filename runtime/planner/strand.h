#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "runtime/planner/nests.h"

namespace ferry::runtime {

/// One nest with all that a step needs to know about it. The planner cuts a transfer into strands,
/// stages and splits them, and only then gathers them into steps.
struct Strand {
  Nest nest{};
  Points points{};
  Memory from{};
  Memory to{};
  std::int64_t value_size = 0;  ///< Of the constant, for a fill.
  std::shared_ptr<const ReductionTable> reduction{};
  bool repeats = false;

  std::optional<Lookup> gather{};
  std::optional<Lookup> scatter{};
  /// The gather again, with its indices near the destination. If the strand is staged, its last hop
  /// uses this to leave out the points whose gather index was bad.
  std::optional<Lookup> guard{};
  bool counts_bad = false;
  bool reads_zeros = false;

  bool indirect() const { return gather || scatter; }
  Element element() const { return reduction ? Element::fixed : Element::grows; }
  /// Whether its points must be written in order.
  bool last_wins() const { return scatter && repeats && !reduction; }
  std::int64_t source_element() const { return reduction ? reduction->from_size : nest.element; }
  std::int64_t bytes() const { return points.count * nest.bytes(); }
  std::int64_t source_bytes() const { return bytes() / nest.element * source_element(); }
};
using Strands = std::vector<Strand>;

/// Whether two strands differ at most in their nests.
inline bool alike(const Strand& a, const Strand& b) {
  return !a.indirect() && !b.indirect() && a.from == b.from && a.to == b.to &&
         a.value_size == b.value_size && a.reduction == b.reduction && a.points == b.points &&
         (a.value_size == 0 || a.nest.from.slot == b.nest.from.slot);
}

inline bool same_extents(const Nest& a, const Nest& b) {
  return std::ranges::equal(a.axes, b.axes, {}, &Axis::extent, &Axis::extent);
}

}  // namespace ferry::runtime
