#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "ferry/channel/step.h"
#include "kernels/host/field_group.h"
#include "kernels/host/lookahead.h"
#include "kernels/host/plan_cache.h"
#include "kernels/host/tiling.h"

namespace ferry::host {

/// What a `RecordPlan` is made from.
struct RecordTerms {
  const Transpose& table;
  /// Whether the transfer is too large for the caches, and whether it may be written past them.
  bool is_far;
  bool streams;

  Signature signature() const;
};

/// How a table of unlike fields is cut into tiles of records that stay cached, and the kernels that
/// go over each.
class RecordPlan final : public PlanCache::Entry {
 public:
  static constexpr PlanCache::Kind kKind = PlanCache::Kind::records;

  explicit RecordPlan(const RecordTerms& terms);

  /// The two sides of a nest.
  Operand Nest::*record_operand;
  Operand Nest::*array_operand;
  std::int64_t Axis::*record_stride;
  std::int64_t Axis::*array_stride;

  /// The nests' axes, nearest first in the arrays. A row goes along the first.
  Order order;
  /// In that order.
  Cuts cuts;
  /// The place in `order` of the axis whose rows one call of a kernel takes; 0 if there is none.
  std::size_t rows_axis = 0;
  /// Whether it goes by a belt, a row at a time.
  bool streams = false;
  /// Whether a row of the destination ends short of the next.
  bool has_gaps = false;
  std::int64_t payload = 0;  ///< Of a record.
  detail::InlineVector<Column, 16> columns;
  std::optional<FieldGroups> fields;
  /// What to prefetch for a tile: in the records, and then in each array. Empty for nothing.
  std::vector<Lines> lines;

 private:
  void cut(const Transpose& table);
  void list_lines(const Transpose& table);
};

}  // namespace ferry::host
