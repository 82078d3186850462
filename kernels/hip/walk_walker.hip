#include <algorithm>
#include <optional>

#include "kernels/hip/walk/box_table.h"
#include "kernels/hip/walk/route.h"

namespace ferry::hip::walk {
namespace {

bool is_narrow(const Span& span) { return span.low > -kNarrowLimit && span.high < kNarrowLimit; }

bool is_narrow(const Route& route, const End& end, std::int64_t Route::Leg::*side) {
  const Points& points = *route.job->points;
  Span span = span_of(*end.walk, points);
  // A row of slots is reached from its start, which may lie before the step's first point.
  if (route.row_slack) span.low -= end.walk->per_point * points.boxes->reach[points.order[0]];
  for (const auto* legs : {&route.inner, &route.outer}) {
    for (const Route::Leg& leg : *legs) span.sweep(leg.*side, leg.extent);
  }
  return is_narrow(span) && (!end.search || (end.search->narrow &&
                                             is_narrow(span_of(end.search->lookup->walk, points))));
}

bool is_narrow(const Route& route, const std::optional<BoxTable>& table, std::int64_t items) {
  const Job& job = *route.job;
  std::int64_t most = std::max({items, route.length, job.points->count});
  if (table) {
    const BoxList& list = *job.points->boxes;
    most = std::max({most, table->total(), list.starts.back()});
    for (const std::int64_t reach : list.reach) most = std::max(most, reach);
    if (route.row_slack) most = std::max(most, list.reach[job.points->order[0]] * job.run);
  }
  return most < kNarrowLimit && is_narrow(route, job.from, &Route::Leg::from) &&
         is_narrow(route, job.to, &Route::Leg::to);
}

template <class Offset>
device::Divider<Offset> divider_of(std::int64_t divisor) {
  return device::Divider<Offset>(static_cast<Offset>(divisor));
}

template <class Offset>
Loop<Offset> loop_of(const Route::Leg& leg) {
  return {divider_of<Offset>(leg.extent), static_cast<Offset>(leg.from),
          static_cast<Offset>(leg.to), static_cast<Offset>(leg.along)};
}

/// One of each walk's strides, as `pick` chooses.
template <class Offset, class Pick>
Strides<Offset> strides_of(const Job& job, const Pick& pick) {
  const auto of_index = [&](const End& end) {
    return static_cast<Offset>(end.search ? pick(end.search->lookup->walk) : 0);
  };
  return {static_cast<Offset>(pick(*job.from.walk)), static_cast<Offset>(pick(*job.to.walk)),
          of_index(job.from), of_index(job.to)};
}

template <class Offset>
void set_finder(Finder<Offset>& finder, const End& end) {
  if (!end.search) return;
  const Finder<std::uint64_t>& wide = end.search->finder;
  finder.kind = wide.kind;
  finder.indices = wide.indices;
  finder.ranges = wide.ranges;
  finder.patches = wide.patches;
  finder.corner = wide.corner;
  for (int d = 0; d < wide.indices.rank; ++d) {
    const auto& [lo, extent, stride] = wide.dimensions[d];
    finder.dimensions[d] = {lo, static_cast<Offset>(extent), static_cast<Offset>(stride)};
  }
}

template <class Offset>
void set_boxes(Boxes<Offset>& boxes, const Job& job, const BoxTable& table) {
  boxes = table.on_device<Offset>();
  for (int d = 0; d < boxes.rank; ++d) {
    const std::size_t dimension = job.points->order[d];
    boxes.order[d] = static_cast<std::uint32_t>(dimension);
    boxes.strides[d] = strides_of<Offset>(job, [&](const Walk& walk) {
      return walk.per_coordinate.empty() ? 0 : walk.per_coordinate[dimension];
    });
  }
}

template <class Offset>
Walker<Offset> walker_of(const Route& route, const std::optional<BoxTable>& table, Range positions,
                         Range items) {
  const Job& job = *route.job;
  Walker<Offset> walker{
      .first_item = static_cast<Offset>(items.begin),
      .end_item = static_cast<Offset>(items.end),
      .from = job.from.base,
      .to = job.to.base,
      .constant = job.constant,
      .reads_zeros = job.reads_zeros,
      .backwards = route.backwards,
      .length = static_cast<Offset>(route.length),
      .inner_loops = static_cast<int>(route.inner.size()),
      .repeat = {route.repeat.extent, route.repeat.from, route.repeat.to},
      .items_per_point = static_cast<Offset>(route.items_per_point()),
      .first_position = static_cast<Offset>(positions.begin),
      .positions = divider_of<Offset>(positions.end - positions.begin),
      .passes = divider_of<Offset>(route.passes),
      .parts = route.parts,
      .per_point = strides_of<Offset>(job, [](const Walk& walk) { return walk.per_point; }),
      .bad = route.counts_bad ? job.bad : nullptr,
      .dropped = route.dropped};
  for (const auto* legs : {&route.inner, &route.outer}) {
    for (const Route::Leg& leg : *legs) walker.loops[walker.all_loops++] = loop_of<Offset>(leg);
  }
  if (table) set_boxes(walker.boxes, job, *table);
  set_finder(walker.gather, job.from);
  set_finder(walker.scatter, job.to);
  return walker;
}

}  // namespace

AnyWalker make_walker(Launcher& launcher, const Route& route) {
  std::optional<BoxTable> table;
  if (route.job->points->boxes) table.emplace(launcher, route);
  const Range positions =
      table ? table->positions() : Range{route.first, route.first + route.count};
  const std::int64_t all_items = (positions.end - positions.begin) * route.items_per_position();
  const Range items = route.items.value_or(Range{0, all_items});
  if (is_narrow(route, table, all_items)) {
    return walker_of<std::uint32_t>(route, table, positions, items);
  }
  return walker_of<std::uint64_t>(route, table, positions, items);
}

}  // namespace ferry::hip::walk
