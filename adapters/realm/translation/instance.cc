#include "adapters/realm/translation/instance.h"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "ferry/status.h"

namespace ferry::realm {
namespace {

std::optional<Box> part_within(Rect rect, const Box* box) {
  for (std::size_t d = 0; d < rect.lo.size(); ++d) {
    if (box != nullptr) {
      rect.lo[d] = std::max(rect.lo[d], box->lo[d]);
      rect.hi[d] = std::min(rect.hi[d], box->lo[d] + box->extents[d] - 1);
    }
    if (rect.hi[d] < rect.lo[d]) return {};
  }
  return box_of(rect);
}

Layout layout_of(const Piece& piece, const Box& part, std::span<const Field> fields) {
  std::uint64_t corner = piece.offset;
  for (std::size_t d = 0; d < part.rank(); ++d) {
    corner += static_cast<std::uint64_t>(piece.strides[d]) * part.lo[d];
  }
  std::vector<StridedField> runs;
  for (std::size_t first = 0, end = 1; first < fields.size(); first = end++) {
    const auto gap_before = [&](std::size_t i) { return fields[i].offset - fields[i - 1].offset; };
    while (end < fields.size() && fields[end].size == fields[first].size &&
           gap_before(end) == gap_before(first + 1)) {
      ++end;
    }
    runs.push_back(
        {.offset = static_cast<std::int64_t>(corner + fields[first].offset),
         .size = fields[first].size,
         .strides = piece.strides,
         .count = static_cast<std::int64_t>(end - first),
         .spacing = end - first > 1 ? static_cast<std::int64_t>(gap_before(first + 1)) : 0});
  }
  return Layout::strided(part, runs);
}

View view_of(const Base& base, const FieldGroup& group, const Box* box) {
  std::vector<View> pieces;
  for (const Piece& piece : group.pieces) {
    if (const std::optional<Box> part = part_within(piece.bounds, box)) {
      pieces.emplace_back(base, layout_of(piece, *part, group.fields));
    }
  }
  if (pieces.empty()) throw Error(Code::invalid_argument, "the instance holds none of the points");
  return pieces.size() == 1 ? std::move(pieces[0]) : View::of_pieces(pieces);
}

View view_of(const Instance& instance, const Box* box) {
  if (instance.groups.size() == 1) return view_of(instance.base, instance.groups[0], box);
  std::vector<View> groups;
  groups.reserve(instance.groups.size());
  for (const FieldGroup& group : instance.groups) {
    groups.push_back(view_of(instance.base, group, box));
  }
  return View::of_fields(groups);
}

}  // namespace

Box box_of(const Rect& rect) {
  Box box{rect.lo, rect.hi};
  for (std::size_t d = 0; d < box.rank(); ++d) box.extents[d] = extent_of(rect.lo[d], rect.hi[d]);
  return box;
}

View view_of(const Instance& instance) { return view_of(instance, nullptr); }
View view_of(const Instance& instance, const Box& box) { return view_of(instance, &box); }

std::int64_t bytes_a_point(const View& view) {
  // Every piece has all the fields, and parts come in the order of their first.
  std::int64_t bytes = 0;
  std::int64_t counted = 0;
  for (const Part& part : view.layout().parts()) {
    const std::int64_t end = std::max(counted, part.first_field + part.field_count);
    bytes += (end - std::exchange(counted, end)) * part.field_size;
  }
  return bytes;
}

}  // namespace ferry::realm
