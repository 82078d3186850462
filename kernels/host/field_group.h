#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "ferry/detail/inline_vector.h"
#include "kernels/host/cell.h"

namespace ferry::host {

/// A field of a table, and where the batch under way has it.
struct Column {
  std::int64_t offset = 0;  ///< In a record, from the table's first field.
  std::int64_t size = 0;
  std::int64_t row_stride = 0;  ///< In its array.
  std::byte* array = nullptr;
};

/// Some rows of records. Kernels serve both ways, so they take both sides as writable.
struct RecordBatch {
  std::byte* records;
  std::int64_t count;  ///< In each row.
  std::int64_t rows;
  std::int64_t row_stride;
  const Column* columns;
  Conveyor& conveyor;
};

/// Small fields that lie close together in a record, and go between records and arrays in
/// registers, a few records at a time. Vectors of records are transposed as a square into *lanes*,
/// whose items each hold some fields of one record. Each field is then one permute and one store
/// from its array; or the other way round. The CPU must have masks; see `CellVectors`.
struct FieldGroup {
  static constexpr std::int64_t kMaxSide = 16;

  struct Field {
    /// Between its lane and its array. In a lane, what is not its own is picked from past its end.
    std::array<std::uint8_t, kLine> picks{};
    /// In its array, for a square.
    std::uint64_t mask = 0;
    std::int64_t bytes = 0;
    std::int64_t size = 0;
    std::int64_t lane = kMaxSide;
    std::size_t column = 0;
    std::byte* row = nullptr;  ///< For the kernel's use.
  };

  /// Moves its fields of a batch, whose rows have at least `records` records.
  void move(const RecordBatch& batch);

  bool unpacks = false;
  std::int64_t stride = 0;  ///< Of records.
  std::int64_t pitch = 0;   ///< Of their vectors.
  std::int64_t offset = 0;  ///< Of its first field.
  std::int64_t side = 1;
  std::int64_t records = 1;  ///< In a square.
  std::int64_t bytes = 0;    ///< Likewise.
  /// Between a vector of records and a row of the square.
  Window window{};
  /// By lane, with one of no lane to end them.
  detail::InlineVector<Field, 13> fields{};
};

/// How the fields of a table are moved.
struct FieldGroups {
  /// For rows of at least `length` records, `stride` bytes apart.
  FieldGroups(std::span<const Column> columns, std::int64_t stride, std::int64_t length,
              bool unpacks);

  detail::InlineVector<FieldGroup, 2> groups;
  /// The columns that are quicker one element at a time.
  detail::InlineVector<std::size_t, 16> others;
};

}  // namespace ferry::host
