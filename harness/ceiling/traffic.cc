#include "harness/ceiling/traffic.h"

#include <algorithm>
#include <bit>

namespace ferry::harness {
namespace {

/// Calls `visit` with the bytes of every field of `count` positions in a row.
template <class Visit>
void visit_positions(const Array& array, std::int64_t position, std::int64_t count,
                     const Visit& visit) {
  for (const Array::Field& field : array.fields) {
    visit(Range{field.offset(position), field.offset(position + count)});
    if (array.storage.interleaved) break;  // The first field's pitch spans whole records.
  }
}

template <class Visit>
void visit_box(const Array& array, const Box& box, const Visit& visit) {
  Box starts = box;
  std::int64_t run = 1;
  for (const std::int64_t d : array.storage.order) {
    run *= std::exchange(starts.extents[d], 1);
    if (box.extents[d] != array.storage.box.extents[d]) break;
  }
  Point point = box.lo;
  do {
    visit_positions(array, array.position(point), run, visit);
  } while (advance(point, starts));
}

/// Calls `visit` with runs of a slot's bytes that the case touches. They may repeat.
template <class Visit>
void visit_runs(const Geometry& geometry, const Indices& indices, Role role, const Visit& visit) {
  const Array& array = Links(geometry, Links::Slots::shared).array(role);
  const bool indirect = geometry.spec.indirect() && &array == &geometry.target();
  for (const Box& piece : geometry.pieces) {
    if (!indirect) visit_box(array, piece, visit);
    for (std::int64_t i = 0; indirect && i < piece.extents[0]; ++i) {
      visit_positions(array, indices.positions[piece.lo[0] + i], 1, visit);
    }
  }
}

std::int64_t count_lines(const Geometry& geometry, const Indices& indices, Role role) {
  constexpr std::int64_t kWordBits = 64;
  const std::int64_t size = Links(geometry, Links::Slots::shared).size(role);
  std::vector<std::uint64_t> words(size / kLineBytes / kWordBits + 1);
  visit_runs(geometry, indices, role, [&](Range run) {
    for (auto line = run.begin / kLineBytes; line <= (run.end - 1) / kLineBytes; ++line) {
      words[line / kWordBits] |= std::uint64_t{1} << (line % kWordBits);
    }
  });
  std::int64_t lines = 0;
  for (const std::uint64_t word : words) lines += std::popcount(word);
  return lines;
}

std::int64_t index_lines(const Geometry& geometry, const Indices& indices) {
  if (!geometry.spec.indirect()) return 0;
  // Where a range lands depends on all those before it.
  if (geometry.spec.op == Op::gather_ranges) return lines_for(geometry.indices.size);
  return count_lines(geometry, indices, Role::indices);
}

}  // namespace

Traffic count_traffic(const Geometry& geometry, const Indices& indices) {
  const Case& spec = geometry.spec;
  Traffic traffic{.lines_read = index_lines(geometry, indices),
                  .lines_written = count_lines(geometry, indices, Role::destination)};
  if (spec.op != Op::fill) traffic.lines_read += count_lines(geometry, indices, Role::source);
  if (spec.sums()) traffic.lines_read += traffic.lines_written;
  return traffic;
}

std::vector<Range> touched_runs(const Geometry& geometry, const Indices& indices, Role role) {
  std::vector<Range> runs;
  visit_runs(geometry, indices, role, [&](Range run) { runs.push_back(run); });
  std::sort(runs.begin(), runs.end(), [](Range a, Range b) { return a.begin < b.begin; });
  std::vector<Range> joined;
  for (const Range run : runs) {
    if (joined.empty() || run.begin > joined.back().end) joined.push_back(run);
    joined.back().end = std::max(joined.back().end, run.end);
  }
  return joined;
}

Range touched_span(const Geometry& geometry, const Indices& indices, Role role) {
  Range span{INT64_MAX, 0};
  visit_runs(geometry, indices, role, [&](Range run) {
    span = {std::min(span.begin, run.begin), std::max(span.end, run.end)};
  });
  return {std::min(span.begin, span.end), span.end};
}

}  // namespace ferry::harness
