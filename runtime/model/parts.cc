#include "runtime/model/parts.h"

#include <algorithm>

#include "ferry/limits.h"
#include "runtime/model/arithmetic.h"
#include "runtime/model/boxes.h"
#include "runtime/model/refusal.h"

namespace ferry::runtime {
namespace {

/// Calls `reach` with the stride and the number of steps of each term of the part's addresses.
template <class Reach>
void for_each_term(const Part& part, Reach reach) {
  for (std::size_t d = 0; d < part.bounds.rank(); ++d) {
    reach(part.strides[d], part.bounds.extents[d] - 1);
  }
  reach(part.field_stride, part.field_count - 1);
  if (const auto& blocking = part.blocking) {
    reach(blocking->jump, blocks_passed(*blocking, part.bounds.extents[blocking->dimension] - 1));
  }
}

}  // namespace

std::int64_t blocks_passed(const Blocking& blocking, std::int64_t distance) {
  return floor_div(blocking.phase + blocking.step * distance, blocking.length);
}

std::int64_t next_block(const Blocking& blocking, std::int64_t at) {
  const std::int64_t within =
      blocking.phase + blocking.step * at - blocks_passed(blocking, at) * blocking.length;
  const std::int64_t left = blocking.step > 0 ? blocking.length - within : within + 1;
  return at + ceil_div(left, magnitude(blocking.step));
}

std::int64_t offset_at(const Part& part, const Point& point) {
  std::int64_t offset = part.offset;
  for (std::size_t d = 0; d < point.size(); ++d) {
    offset += (point[d] - part.bounds.lo[d]) * part.strides[d];
  }
  if (const auto& blocking = part.blocking) {
    const std::size_t d = blocking->dimension;
    offset += blocking->jump * blocks_passed(*blocking, point[d] - part.bounds.lo[d]);
  }
  return offset;
}

FieldPlace place_of(const Layout& layout, const Point& point, std::int64_t field) {
  const Box unit{point, Point::filled(point.size(), 1)};
  check_box(unit, "the point");
  for (const Part& part : layout.parts()) {
    if (point.size() == layout.rank() && field >= part.first_field &&
        field < part.first_field + part.field_count && part.bounds.contains(unit)) {
      return {part.base, offset_at(part, point) + (field - part.first_field) * part.field_stride};
    }
  }
  refuse("the layout, with ", layout.field_count(), " fields over ", layout.bounds(),
         ", does not hold field ", field, " of the point ", point);
}

Range span_of(const Part& part) {
  Range span{part.offset, part.offset + part.field_size};
  for_each_term(part, [&](std::int64_t stride, std::int64_t steps) {
    const std::int64_t distance = stride * steps;
    (distance < 0 ? span.begin : span.end) += distance;
  });
  return span;
}

bool is_nested(const Part& part) {
  if (part.blocking || part.bounds.empty()) return false;
  bool nested = true;
  for_each_term(part, [&](std::int64_t stride, std::int64_t steps) {
    if (steps == 0) return;
    std::int64_t within = part.field_size - magnitude(stride) * steps;
    for_each_term(part, [&](std::int64_t other, std::int64_t other_steps) {
      const std::int64_t reach = magnitude(other * other_steps);
      if (reach != 0 && magnitude(other) <= magnitude(stride)) within += reach;
    });
    nested &= within <= magnitude(stride);
  });
  return nested;
}

void check_field_count(std::size_t count) {
  if (count > kMaxFields) {
    refuse<Code::limit_exceeded>("the layout has ", count, " fields; the limit is ", kMaxFields);
  }
}

void check_span(const Part& part) {
  Wide total = magnitude<Wide>(part.offset) + part.field_size;
  for_each_term(part, [&](std::int64_t stride, std::int64_t steps) {
    if (total <= kMaxBytes) total += magnitude(Wide{stride} * steps);
  });
  if (total > kMaxBytes) {
    refuse<Code::limit_exceeded>("the strides ", part.strides, " over the extents ",
                                 part.bounds.extents, ", with ", part.field_size,
                                 "-byte elements from offset ", part.offset,
                                 ", overflow the limit of 2^60 bytes");
  }
}

void crop(Part& part, const Box& box) {
  bool empty = false;
  for (std::size_t d = 0; d < box.rank(); ++d) {
    std::int64_t& lo = part.bounds.lo[d];
    std::int64_t& extent = part.bounds.extents[d];
    const std::int64_t skipped = std::max<std::int64_t>(box.lo[d] - lo, 0);
    extent = std::min(extent, box.lo[d] + box.extents[d] - lo) - skipped;
    empty |= extent <= 0;
    if (empty) break;
    lo += skipped;
    part.offset += skipped * part.strides[d];
    if (part.blocking && part.blocking->dimension == d) {
      const std::int64_t blocks = blocks_passed(*part.blocking, skipped);
      part.offset += part.blocking->jump * blocks;
      part.blocking->phase += part.blocking->step * skipped - blocks * part.blocking->length;
    }
  }
  if (empty) {
    part.bounds = {box.lo, Point::filled(box.rank(), 0)};
    part.offset = 0;
    part.blocking.reset();
  }
}

void crop(Layout::Parts& parts, const Box& box) {
  std::size_t kept = 0;
  std::int64_t described = 0;
  for (Part& part : parts) {
    crop(part, box);
    const std::int64_t end = part.first_field + part.field_count;
    if (part.bounds.empty() && end <= described) continue;
    described = std::max(described, end);
    if (&part != &parts[kept]) parts[kept] = std::move(part);
    ++kept;
  }
  while (parts.size() > kept) parts.pop_back();
}

void translate(Box& box, const Point& old_corner, const Point& new_corner) {
  for (std::size_t d = 0; d < box.rank(); ++d) {
    box.lo[d] = box.lo[d] - old_corner[d] + new_corner[d];
  }
}

FieldRuns field_runs(std::span<const Part> parts) {
  FieldRuns runs;
  std::int64_t described = 0;
  for (const Part& part : parts) {
    const std::int64_t first = std::max(described, part.first_field);
    const std::int64_t count = part.first_field + part.field_count - first;
    if (count <= 0) continue;
    if (!runs.empty() && runs.back().size == part.field_size && first == described) {
      runs.back().count += count;
    } else {
      runs.push_back({first, count, part.field_size});
    }
    described = first + count;
  }
  return runs;
}

Box with_fields(const Part& part) {
  return product(part.bounds, {{part.first_field}, {part.field_count}});
}

}  // namespace ferry::runtime
