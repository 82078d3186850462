#include "ferry/layout.h"

#include <algorithm>
#include <numeric>

#include "ferry/limits.h"
#include "runtime/model/arithmetic.h"
#include "runtime/model/boxes.h"
#include "runtime/model/parts.h"
#include "runtime/model/permutation.h"
#include "runtime/model/refusal.h"

namespace ferry {
namespace {

using namespace runtime;

std::int64_t checked_bytes(Wide bytes, const Shape& shape) {
  if (bytes > kMaxBytes) {
    refuse<Code::limit_exceeded>("an array with the extents ", shape.bounds.extents,
                                 " overflows the limit of 2^60 bytes");
  }
  return static_cast<std::int64_t>(bytes);
}

void check_shape(const Shape& shape) {
  check_box(shape.bounds, "the shape");
  check_permutation(shape.order, shape.bounds.rank(), "the shape's order");
}

void check_size(std::int64_t size) {
  if (size <= 0 || size > kMaxBytes) refuse("an element cannot be ", size, " bytes");
}

struct Dense {
  Point strides;
  std::int64_t bytes;
};

Dense lay_out(const Shape& shape, std::int64_t element_size) {
  check_size(element_size);
  Dense dense{Point::filled(shape.bounds.rank(), 0), element_size};
  for (const std::int64_t dimension : shape.order) {
    const auto d = static_cast<std::size_t>(dimension);
    dense.strides[d] = dense.bytes;
    dense.bytes = checked_bytes(Wide{dense.bytes} * shape.bounds.extents[d], shape);
  }
  return dense;
}

std::vector<Member> packed(const Shape& shape, const std::vector<std::int64_t>& sizes) {
  check_field_count(sizes.size());
  std::vector<Member> members;
  std::int64_t offset = 0;
  for (const std::int64_t size : sizes) {
    check_size(size);
    members.push_back({offset, size});
    offset = checked_bytes(Wide{offset} + size, shape);
  }
  return members;
}

std::int64_t end_of(const std::vector<Member>& members) {
  if (members.empty()) refuse("a layout needs at least one field");
  return members.back().offset + members.back().size;
}

/// Adds a field after the others.
Part& add_field(Layout::Parts& parts, const Box& bounds, const StridedField& field) {
  if (field.count < 1 || field.count > kMaxFields) {
    refuse("a strided field has a `count` of ", field.count, ", outside 1 to ", kMaxFields);
  }
  parts.push_back(
      {.bounds = bounds,
       .strides = field.strides,
       .offset = field.offset,
       .field_size = field.size,
       .first_field = parts.empty() ? 0 : parts.back().first_field + parts.back().field_count,
       .field_count = field.count,
       .field_stride = field.count > 1 ? field.spacing : 0});
  return parts.back();
}

/// Checks a part, and gives an empty one its only form.
void settle(Part& part, std::size_t rank) {
  check_size(part.field_size);
  if (part.strides.size() != rank) {
    refuse("the layout has rank ", rank, " but the strides ", part.strides);
  }
  if (part.bounds.empty()) {
    part.strides = Point::filled(rank, 0);
    part.offset = 0;
  } else {
    check_span(part);
  }
}

/// Extends `run` by the fields of `next` if they continue it evenly.
bool absorb(Part& run, const Part& next) {
  if (run.first_field + run.field_count != next.first_field || run.field_size != next.field_size ||
      run.base != next.base || run.bounds != next.bounds || run.strides != next.strides ||
      run.blocking != next.blocking) {
    return false;
  }
  const std::int64_t stride = next.offset - (run.offset + (run.field_count - 1) * run.field_stride);
  if ((run.field_count > 1 && run.field_stride != stride) ||
      (next.field_count > 1 && next.field_stride != stride)) {
    return false;
  }
  run.field_stride = stride;
  run.field_count += next.field_count;
  return true;
}

}  // namespace

Shape column_major(const Point& extents) {
  Shape shape{Box::of(extents), extents};
  std::iota(shape.order.begin(), shape.order.end(), 0);
  return shape;
}

Shape row_major(const Point& extents) {
  Shape shape{Box::of(extents), extents};
  std::iota(std::ranges::rbegin(shape.order), std::ranges::rend(shape.order), 0);
  return shape;
}

Layout::Layout(Box bounds, Parts parts, std::int64_t padded_size)
    : bounds_(std::move(bounds)), parts_(std::move(parts)), padded_size_(padded_size) {
  check_box(bounds_, "the layout");
  if (parts_.empty()) refuse("a layout needs at least one field");
  std::size_t kept = 0;
  for (Part& part : parts_) {
    settle(part, rank());
    field_count_ = std::max(field_count_, part.first_field + part.field_count);
    if (kept != 0 && absorb(parts_[kept - 1], part)) continue;
    if (Part& place = parts_[kept++]; &place != &part) place = std::move(part);
  }
  // A layout of many like fields keeps no room for those that were merged.
  if (kept != parts_.size()) parts_ = Parts(std::span<const Part>(parts_).first(kept));
  check_field_count(static_cast<std::size_t>(field_count_));
  if (!std::ranges::is_sorted(parts_, {}, &Part::first_field)) {
    std::ranges::stable_sort(parts_, {}, &Part::first_field);
  }
}

// Callers make one of these for each side of each request, so it is built in place.
Layout::Layout(const Box& bounds, std::int64_t element_size, const Point& strides)
    : bounds_(bounds), field_count_(1) {
  Part& part = parts_.emplace_back();
  part.bounds.lo.append(bounds.lo);
  part.bounds.extents.append(bounds.extents);
  part.strides.append(strides);
  part.field_size = element_size;
}

Layout Layout::dense(const Shape& shape, std::int64_t element_size) {
  check_shape(shape);
  const Dense array = lay_out(shape, element_size);
  // Laying it out has checked its span, but an empty one has yet to get its only form.
  if (array.bytes == 0) return strided(shape.bounds, element_size, array.strides);
  return {shape.bounds, element_size, array.strides};
}

Layout Layout::strided(const Box& bounds, std::int64_t element_size, const Point& strides) {
  check_box(bounds, "the layout");
  Layout layout(bounds, element_size, strides);
  settle(layout.parts_[0], bounds.rank());
  return layout;
}

Layout Layout::strided(const Box& bounds, std::span<const StridedField> fields) {
  check_field_count(fields.size());
  Parts parts;
  for (const StridedField& field : fields) add_field(parts, bounds, field);
  return {bounds, std::move(parts)};
}

Layout Layout::struct_of_arrays(const Shape& shape, const std::vector<std::int64_t>& sizes,
                                std::int64_t alignment) {
  check_shape(shape);
  if (alignment <= 0) refuse("arrays cannot be aligned to ", alignment, " bytes");
  check_field_count(sizes.size());
  Parts parts;
  std::int64_t offset = 0;
  for (const std::int64_t size : sizes) {
    const Dense array = lay_out(shape, size);
    offset = checked_bytes(ceil_div<Wide>(offset, alignment) * alignment, shape);
    add_field(parts, shape.bounds, {offset, size, array.strides});
    offset = checked_bytes(Wide{offset} + array.bytes, shape);
  }
  return {shape.bounds, std::move(parts)};
}

Layout Layout::array_of_structs(const Shape& shape, const std::vector<std::int64_t>& sizes) {
  const std::vector<Member> members = packed(shape, sizes);
  return array_of_structs(shape, members, end_of(members));
}

Layout Layout::array_of_structs(const Shape& shape, const std::vector<Member>& members,
                                std::int64_t record_size) {
  check_shape(shape);
  check_field_count(members.size());
  const Dense records = lay_out(shape, record_size);
  Parts parts;
  for (const Member& member : members) {
    if (member.offset < 0 || Wide{member.offset} + member.size > record_size) {
      refuse("member ", parts.size(), ", ", member.size, " bytes at offset ", member.offset,
             ", lies outside its record of ", record_size, " bytes");
    }
    add_field(parts, shape.bounds, {member.offset, member.size, records.strides});
  }
  return {shape.bounds, std::move(parts), records.bytes};
}

Layout Layout::blocked(const Shape& shape, const std::vector<std::int64_t>& sizes,
                       std::int64_t length) {
  check_shape(shape);
  if (length <= 0) refuse("a block cannot be ", length, " points long");
  if (shape.order.empty()) refuse("a layout of rank 0 has no dimension to cut into blocks");
  const std::vector<Member> members = packed(shape, sizes);
  const std::int64_t block_bytes = checked_bytes(Wide{end_of(members)} * length, shape);
  const auto fastest = static_cast<std::size_t>(shape.order[0]);
  Shape blocks = shape;
  blocks.bounds.extents[fastest] = ceil_div(shape.bounds.extents[fastest], length);
  auto [strides, bytes] = lay_out(blocks, block_bytes);
  Parts parts;
  for (const Member& member : members) {
    strides[fastest] = member.size;
    Part& part = add_field(parts, shape.bounds, {member.offset * length, member.size, strides});
    if (const std::int64_t jump = block_bytes - member.size * length; jump != 0) {
      part.blocking = {.dimension = fastest, .length = length, .jump = jump};
    }
  }
  return {shape.bounds, std::move(parts), bytes};
}

std::vector<std::int64_t> Layout::field_sizes() const {
  std::vector<std::int64_t> sizes;
  for (const FieldRun& run : field_runs(parts_)) {
    sizes.insert(sizes.end(), static_cast<std::size_t>(run.count), run.size);
  }
  return sizes;
}

Range Layout::span() const {
  std::optional<Range> all;
  for (const Part& part : parts_) {
    if (part.bounds.empty()) continue;
    const Range span = span_of(part);
    all = all ? Range{std::min(all->begin, span.begin), std::max(all->end, span.end)} : span;
  }
  return all.value_or(Range{});
}

std::int64_t Layout::offset_of(const Point& point, std::int64_t field) const {
  return place_of(*this, point, field).offset;
}

}  // namespace ferry
