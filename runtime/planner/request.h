#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "ferry/channel/box_list.h"
#include "ferry/transfer.h"

namespace ferry::runtime {

/// A side of a transfer, cut down to the domain and free of addresses.
struct End {
  /// Each `base` is a slot. Coordinates count from the domain's corner, except in the indexed
  /// dimensions of a target, which keep their own.
  Layout::Parts parts{};
  bool window = false;
  bool constant = false;

  /// For an indirect side, its index array; otherwise empty.
  std::vector<End> indices{};
  std::size_t point_rank = 0;
  std::size_t array_rank = 0;
  Scalar index_scalar = Scalar::unknown;
  /// For a list of ranges: how many there are, and the entry at the domain's corner.
  std::optional<std::int64_t> range_count{};
  std::int64_t first_entry = 0;

  bool indirect() const { return !indices.empty(); }
  friend bool operator==(const End&, const End&) = default;
};

/// Where a slot lies among those whose bytes it may share: `offset` from the start of `cluster`.
struct Placement {
  std::uint32_t cluster = 0;
  std::int64_t offset = 0;

  friend bool operator==(const Placement&, const Placement&) = default;
};

/// A reduction that equals another if both are the same built-in, however they were made.
struct SameReduction : std::shared_ptr<const ReductionTable> {
  friend bool operator==(const SameReduction& a, const SameReduction& b) {
    return a.get() == b.get() ||
           (a && b && a->built_in && a->built_in == b->built_in && a->scalar == b->scalar);
  }
};

/// Expires with the last copy of a sparse domain. It decides nothing of a plan.
struct DomainsLife : std::weak_ptr<const void> {
  friend bool operator==(const DomainsLife&, const DomainsLife&) { return true; }
};

/// All that the planner knows of a transfer, and so the key of its plan. Transfers that differ
/// only in their addresses and corners have equal requests.
struct Request {
  Point extents{};
  /// Over the leading dimensions. Null if every point moves.
  std::shared_ptr<const BoxList> boxes{};
  DomainsLife domain{};
  bool empty = false;
  End from{};
  End to{};

  detail::InlineVector<Memory, 4> slots{};
  /// By slot. Empty if the span of no written slot meets that of another.
  std::vector<Placement> placements{};

  SameReduction reduction{};
  BadIndex on_bad_index = BadIndex::fail;
  bool unique = false;
  bool exclusive = false;
  bool disjoint = false;

  friend bool operator==(const Request&, const Request&) = default;
};

}  // namespace ferry::runtime
