#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "ferry/detail/inline_vector.h"
#include "kernels/host/cell.h"

namespace ferry::host {

/// Rows of evenly spaced items: a field's array, the records, or a stage between the two. Kernels
/// serve both ways, so they take all as writable.
struct Column {
  std::int64_t size = 0;  ///< From one item to the next.
  std::int64_t row_stride = 0;
  std::byte* first = nullptr;  ///< In the batch under way.
};
using Columns = detail::InlineVector<Column, 24>;

/// What one call of a kernel covers.
struct RecordBatch {
  const Column* columns;
  std::int64_t count;  ///< Records in each row.
  std::int64_t rows;
  /// Whether a line's worth may be read from any item of the source.
  bool has_margin;
  Conveyor& conveyor;
};

/// A column whose items are part of another's.
struct Part {
  std::size_t column;
  std::int64_t offset;
  std::int64_t size;
};
using Parts = detail::InlineVector<Part, 16>;

/// Up to eight parts that lie close together in a record, and go between the records and their own
/// columns in registers. Vectors of records are permuted and transposed as a square, so that each
/// *lane* holds one part of them all; it is permuted again and stored. Packing goes the other way
/// round. A *turn* moves two squares.
///
/// Without masks, each half of a vector holds a square of its own, and loads and stores run over
/// into bytes that are written later.
struct FieldGroup {
  static constexpr std::int64_t kMaxSide = 8;

  /// Bytes in a row of a square on this CPU: a line if it has masks, and 0 if it has no kernel.
  static std::int64_t width();

  /// Whether a lane of so many bytes is unpacked with one masked store for both squares. Its window
  /// then picks from both.
  static constexpr bool is_narrow(std::int64_t step) { return 2 * step <= kLine; }

  /// Moves its parts of a batch, whose rows have at least `records` records.
  void move(const RecordBatch& batch) const;

  /// Between a vector of records and a row of the square.
  Window record_window{};
  /// Between each lane and its column. Those that are not used have empty masks.
  std::array<Window, kMaxSide> lane_windows{};
  std::size_t record_column = 0;
  std::array<std::size_t, kMaxSide> lane_columns{};
  std::int64_t offset = 0;  ///< Of its first part in a record.
  std::int64_t pitch = 0;   ///< Of the records' vectors.
  /// A byte for each lane: from one square to the next in its column.
  std::uint64_t steps = 0;
  std::int64_t side = 1;
  std::int64_t records = 2;  ///< In a turn.
  std::int64_t bytes = 0;    ///< Likewise, of the table's own fields.
  bool unpacks = false;
  /// Whether it must keep bytes that an earlier group has packed, though the CPU has no masks.
  bool blends = false;
};

/// How the fields of a table are moved. A loop that looked for each lane's fields would spend most
/// of its time on that. So fields that must share a lane go as one part to a stage, where they
/// are the small records of a further group.
struct FieldGroups {
  /// For records in column `records`, in rows of at least `length`. It appends the stages' columns.
  FieldGroups(Columns& columns, std::size_t records, const Parts& fields, std::int64_t length,
              bool unpacks);

  /// In the order in which they must run.
  detail::InlineVector<FieldGroup, 4> groups;
  /// The fields that are quicker one element at a time.
  Parts others;
  /// So many records at the end of each row are room for the groups to run over. Their fields,
  /// these, then go one element at a time too.
  std::int64_t tail = 0;
  Parts grouped;
};

}  // namespace ferry::host
