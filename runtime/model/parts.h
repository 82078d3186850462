#pragma once

#include <cstdint>
#include <span>

#include "ferry/layout.h"

namespace ferry::runtime {

/// How many blocks on, or back if negative, the point `distance` from the corner lies.
std::int64_t blocks_passed(const Blocking& blocking, std::int64_t distance);
/// The first distance from the corner after `at` that lies in another block.
std::int64_t next_block(const Blocking& blocking, std::int64_t at);

/// Where the part's first field lies at `point`, which is within its bounds.
std::int64_t offset_at(const Part& part, const Point& point);
/// Where a field of a point lies.
struct FieldPlace {
  std::uint32_t base = 0;
  std::int64_t offset = 0;
};
/// Refuses what the layout does not hold.
FieldPlace place_of(const Layout& layout, const Point& point, std::int64_t field);
/// The offsets from the lowest byte of a checked, non-empty part to one past its highest.
Range span_of(const Part& part);
/// Whether each stride of a checked part clears all that the smaller ones span, as in any slice of
/// a dense array. No two of its fields or points then share a byte.
bool is_nested(const Part& part);
/// Refuses a part whose span is past the limit.
void check_span(const Part& part);

/// Narrows a part to its points within `box`.
void crop(Part& part, const Box& box);
/// Narrows parts to `box`. One that becomes empty stays only if nothing else describes its fields.
void crop(Layout::Parts& parts, const Box& box);
/// Moves coordinates so that `old_corner` becomes `new_corner`.
void translate(Box& box, const Point& old_corner, const Point& new_corner);

/// Consecutive fields of one size.
struct FieldRun {
  std::int64_t first = 0;
  std::int64_t count = 0;
  std::int64_t size = 0;

  friend bool operator==(const FieldRun&, const FieldRun&) = default;
};
using FieldRuns = detail::InlineVector<FieldRun, 4>;

/// The fields that parts, in the order of their first fields, describe: as few runs as possible.
FieldRuns field_runs(std::span<const Part> parts);
/// The part's bounds, with its fields as one more dimension.
Box with_fields(const Part& part);

/// Refuses more fields than the limit. Call it before making a part for each.
void check_field_count(std::size_t count);

}  // namespace ferry::runtime
