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
  /// Whether the transfer is too large for the caches, and may be written past them.
  bool is_far;
  /// How many portions the tiles are dealt into.
  std::int64_t portions;

  Signature signature() const;
};

/// How a table of unlike fields is cut into tiles of records that stay cached, and the kernels that
/// go over each.
///
/// Kernels want long rows, in which records follow one another as the arrays' elements do. Where
/// rows are short or the records lie in another order, a tile's records are *staged* in the arrays'
/// order, and a row then spans several axes.
class RecordPlan final : public PlanCache::Entry {
 public:
  static constexpr PlanCache::Kind kKind = PlanCache::Kind::records;
  /// A loop of fewer turns costs more than its moves do.
  static constexpr std::int64_t kFewTurns = 8;

  /// One of the table's axes.
  struct Way {
    std::int64_t extent = 1;
    std::int64_t in_records = 0;
    /// Where kernels find the records: `in_records`, or the stride in the stage.
    std::int64_t in_rows = 0;
    /// If a row spans this axis, how far along it each step goes, gaps included. Otherwise 0.
    std::int64_t along_row = 0;
    /// The shortest of the fields' strides in the source; 0 if they go both ways.
    std::int64_t in_source = 0;
    Cut cut{};
    /// In each field's array.
    detail::InlineVector<std::int64_t, 16> in_arrays{};
  };

  explicit RecordPlan(const RecordTerms& terms);

  /// Records in the rows of a tile that has these extents.
  template <class ExtentOf>
  std::int64_t row_length(ExtentOf extent_of) const {
    std::int64_t length = 1;
    for (std::size_t a = 0; a < row_axes; ++a) length += (extent_of(a) - 1) * ways[a].along_row;
    return length;
  }
  std::size_t record_column() const { return fold * parts_.size(); }
  /// What to prefetch for a tile: in each array, and then in the records. Listed at the first call.
  const std::vector<Lines>& lines();

  bool unpacks;
  std::int64_t payload = 0;  ///< Of a record.
  /// Nearest first in the arrays.
  detail::InlineVector<Way, 3> ways;
  /// Those axes, in the order in which tiles are taken.
  Order walk;
  /// A row spans so many of the first axes.
  std::size_t row_axes = 1;
  /// The axis whose rows one call of a kernel takes; 0 if there is none.
  std::size_t rows_axis = 0;
  /// Where small records are neighbours along that axis, so many are taken as one, to fill a
  /// vector.
  std::int64_t fold = 1;
  bool stages = false;
  /// Between stage and records: so many of the first axes make one run, and these are the loops
  /// around it, innermost first.
  std::size_t copied_run_axes = 0;
  Order copy_loops;
  /// Whether it goes by a belt: a row at a time, or a tile if it packs them in a stage.
  bool streams = false;
  /// Whether a run of the destination ends short of the next.
  bool has_gaps = false;
  /// The fields' for each row of a fold, the records', and those of shared lanes.
  Columns columns;
  /// Where the last of those lie in the stage, after any records.
  detail::InlineVector<std::int64_t, 8> lane_places;
  std::optional<FieldGroups> fields;
  /// The payload of most tiles.
  std::int64_t tile_bytes = 0;

 private:
  /// Whether rows go across the records' order.
  bool permutes() const { return in_records_[0] != 0; }
  /// Whether a row's records also fall into a few sets of the first-level cache.
  bool is_crowded() const;
  /// Whether a step along an axis is one of so many items in every array.
  bool has_pitch(const Way& way, std::int64_t items) const;

  void read_table(const Transpose& table, bool is_far);
  void choose_staging();
  /// Says whether all fits in a stage.
  bool try_tiles(const RecordTerms& terms, std::int64_t bytes);
  void cut(std::int64_t bytes, std::int64_t portions);
  /// Says whether a belt can serve.
  bool plan_stream();
  void choose_rows();
  void group_fields(std::int64_t length);
  void plan_copy();

  Parts parts_;
  /// The axes, nearest first on each side.
  Order in_arrays_;
  Order in_records_;
  std::vector<Lines> lines_;
};

}  // namespace ferry::host
