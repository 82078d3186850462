#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "ferry/detail/inline_vector.h"
#include "kernels/host/cell.h"

namespace ferry::host {

/// Small fields that lie close together in a record, and go between records and arrays in two
/// passes of `Cell`s. One transposes records to or from a few *lanes*, arrays whose items each hold
/// some fields of a record; the other moves each field between its lane and its own array. A field
/// that fills a lane needs only the first. The CPU must have masks; see `CellVectors`.
class FieldGroup {
 public:
  using Numbers = detail::InlineVector<std::size_t, 16>;

  /// Takes as many as it can of the nests from `next` on, and moves `next` past them. Those that it
  /// passes over are added to `others`.
  FieldGroup(const Transpose& table, std::size_t& next, Numbers& others);

  bool empty() const { return fields_.empty(); }
  /// The nests that it took.
  Numbers nests() const;
  std::int64_t least_count() const { return square_.side * per_vector_; }

  /// Moves its fields of at least `least_count` records. `arrays` has an address for each nest.
  void move(std::byte* records, std::byte* const* arrays, std::int64_t count,
            Conveyor& conveyor) const;

 private:
  static constexpr std::int64_t kMaxSide = 16;

  struct Field {
    std::size_t nest = 0;
    std::int64_t offset = 0;  ///< From the group's first.
    std::int64_t size = 0;
    std::int64_t lane = 0;
    std::int64_t place = 0;  ///< Within an item of the lane.
  };

  /// Puts each field in the first lane with room, or among the `others`.
  void fill_lanes(Numbers& others);
  void describe_cells();
  void move_part(std::byte* records, std::byte* const* arrays, Range part,
                 Conveyor& conveyor) const;

  bool unpacks_;
  std::int64_t record_;      ///< The stride of records.
  std::int64_t offset_ = 0;  ///< Of its first field, from that of the table.
  std::int64_t per_vector_ = 1;
  std::int64_t item_ = 0;  ///< Bytes in an item of a lane.
  std::int64_t lanes_ = 0;
  Cell square_;
  detail::InlineVector<Field, 16> fields_;
  /// For each field that does not fill its lane.
  detail::InlineVector<Cell, 16> cells_;
};

}  // namespace ferry::host
