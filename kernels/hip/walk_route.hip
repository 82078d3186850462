#include <algorithm>
#include <cstdlib>

#include "kernels/hip/walk/route.h"
#include "kernels/hip/walk/tuning.h"

namespace ferry::hip::walk {
namespace {

using Leg = Route::Leg;

Leg leg_of(const Axis& axis) { return {axis.extent, axis.from, axis.to}; }

std::int64_t volume_of(const std::vector<Leg>& legs) {
  std::int64_t volume = 1;
  for (const Leg& leg : legs) volume *= leg.extent;
  return volume;
}

/// Whether an axis stays closer to its point than the next point is, on either side.
bool is_within_point(const Job& job, const Axis& axis) {
  const auto is_closer = [&](const End& end, std::int64_t stride) {
    return stride != 0 &&
           std::abs(stride) < (end.search ? end.search->pitch : std::abs(job.point_stride(end)));
  };
  return is_closer(job.from, axis.from) || is_closer(job.to, axis.to);
}

Route route_of(const Job& job) { return {.job = &job, .count = job.points->count}; }

void add_axes(Route& route) {
  const Job& job = *route.job;
  for (const Axis& axis : job.axes) {
    const bool inner = !route.row_slack && (job.points->count == 1 || is_within_point(job, axis));
    (inner ? route.inner : route.outer).push_back(leg_of(axis));
  }
}

/// Reorders loops so that neighbouring items are close on both sides: a short stretch along the
/// destination, then the source's fastest loops, then the rest. The cache then acts as the tile.
void order_as_tiles(Route& route) {
  std::vector<Leg> rest = std::move(route.inner);
  std::vector<Leg>& order = route.inner;
  order.clear();
  // A stride of 0 counts as the longest: a reduction along it would make neighbours contend.
  const auto take_fastest = [&](std::int64_t Leg::*side) {
    const auto fastest =
        std::min_element(rest.begin(), rest.end(), [&](const Leg& a, const Leg& b) {
          return std::uint64_t(std::abs(a.*side)) - 1 < std::uint64_t(std::abs(b.*side)) - 1;
        });
    order.push_back(*fastest);
    rest.erase(fastest);
  };
  const std::int64_t side = kTuning.tile_side;
  while (!rest.empty() && volume_of(order) < side) take_fastest(&Leg::to);
  if (rest.empty()) return;

  Leg& last = order.back();
  const bool is_crossed = std::any_of(rest.begin(), rest.end(), [&](const Leg& leg) {
    return leg.from != 0 && std::abs(leg.from) < std::abs(last.from);
  });
  if (is_crossed) {
    const std::int64_t kept = divide_up(side, volume_of(order) / last.extent);
    std::optional<Leg> tiles;
    if (last.extent > 4 * kept) {
      route.length = last.extent;
      tiles = {divide_up(last.extent, kept), last.from * kept, last.to * kept, kept};
      last = {kept, last.from, last.to, 1};
    }
    const std::int64_t wanted = volume_of(order) * side;
    while (!rest.empty() && volume_of(order) < wanted) take_fastest(&Leg::from);
    if (tiles) order.push_back(*tiles);
  }
  while (!rest.empty()) take_fastest(&Leg::to);
}

/// Whether the rows of the job's boxes are contiguous on both sides.
bool has_rows(const Job& job) {
  return job.points->boxes && job.points->boxes->rank > 0 && !job.is_indirect() &&
         job.point_stride(job.to) == job.run &&
         (job.constant || job.periodic || job.point_stride(job.from) == job.run);
}

/// The points in a row, judged from a few boxes.
double typical_row(const Points& points) {
  constexpr std::size_t kSamples = 8;
  const BoxList& list = *points.boxes;
  double volume = 0;
  double rows = 0;
  for (std::size_t sample = 0; sample < kSamples; ++sample) {
    const std::size_t box = list.size() * (2 * sample + 1) / (2 * kSamples);
    const auto size = static_cast<double>(list.starts[box + 1] - list.starts[box]);
    volume += size;
    rows += size / static_cast<double>(list.extents(box)[points.order[0]]);
  }
  return volume / rows;
}

/// How far into a word a run of the destination may start.
std::int64_t slack_of(const Job& job) {
  const int granule = granule_of(job.to_spread());
  return kWordBytes - granule + (job.to_anchor() & (granule - 1));
}

const Search* random_side(const Job& job) {
  return job.to.search ? &*job.to.search : job.from.search ? &*job.from.search : nullptr;
}

std::int64_t cache_bytes(const Launcher& launcher) {
  return static_cast<std::int64_t>(static_cast<double>(launcher.limits().l2_bytes) *
                                   kTuning.cache_share);
}

/// Lets each thread loop over the fields, if that leaves enough items to fill the device.
void repeat_fields(const Launcher& launcher, Route& route) {
  if (route.outer.empty() || route.outer.front().extent > kTuning.most_repeats) return;
  const std::int64_t items = route.count * route.items_per_position() / route.outer.front().extent;
  if (items < kTuning.repeat_items * launcher.limits().multiprocessors) return;
  route.repeat = route.outer.front();
  route.outer.erase(route.outer.begin());
}

}  // namespace

std::int64_t Route::items_per_point() const { return volume_of(inner); }

std::int64_t Route::items_per_position() const {
  return volume_of(inner) * passes * volume_of(outer);
}

Route by_points(const Job& job) { return route_of(job); }

Route by_words(const Job& job, std::int64_t width) {
  Route route = route_of(job);
  if (job.run > width) route.inner.push_back({job.run / width, job.constant ? 0 : width, width});
  add_axes(route);
  order_as_tiles(route);
  return route;
}

Route by_slots(const Job& job) {
  Route route = route_of(job);
  route.slots = true;
  if (has_rows(job)) {
    route.row_slack = slack_of(job);
  } else {
    route.length = job.run;
    route.inner.push_back({slots_of(job.run, slack_of(job)), 0, 0, kWordBytes});
  }
  add_axes(route);
  return route;
}

bool suits_slots(const Job& job, std::int64_t width) {
  const double run = static_cast<double>(job.run) * (has_rows(job) ? typical_row(*job.points) : 1);
  // Slots also prefetch the ends of rows.
  if (has_rows(job) && job.has_gaps() && run >= kSectorBytes) return true;
  const double slots = (run + static_cast<double>(slack_of(job))) / kWordBytes + 0.5;
  const double cost = job.grain() >= 4 ? kTuning.slot_cost : kTuning.ragged_slot_cost;
  return slots * cost < run / static_cast<double>(width);
}

void split_into_passes(const Launcher& launcher, Route& route, std::int64_t footprint,
                       std::int64_t bytes_per_point) {
  const Search& search = *random_side(*route.job);
  const std::int64_t cache = cache_bytes(launcher);
  // Unless sectors are hit more than once, keeping them in the cache gains nothing.
  if (launcher.crosses_link() || cache == 0 || footprint <= cache ||
      route.count < footprint / kSectorBytes) {
    return;
  }
  const std::int64_t passes = divide_up(footprint, cache);
  const Indices& indices = search.finder.indices;
  const std::int64_t index_bytes = std::int64_t{indices.rank} * (indices.wide ? 8 : 4);
  if (indices.ranges || passes * (index_bytes + bytes_per_point) > kTuning.pass_bytes_per_point) {
    return;
  }
  route.passes = passes;
  route.parts = {.low = static_cast<Address>(search.addresses.low),
                 .bytes = static_cast<std::uint64_t>(search.addresses.width() / passes + 1)};
}

void fit_to_cache(const Launcher& launcher, Route& route) {
  const Job& job = *route.job;
  const Search* const search = random_side(job);
  if (search == nullptr) return;

  // Fields that go one after another each have the cache to themselves.
  const std::int64_t footprint = search->addresses.width();
  const std::int64_t fields = volume_of(route.outer);
  if (launcher.crosses_link() || footprint <= cache_bytes(launcher) / fields ||
      route.count < footprint / kSectorBytes / 4) {
    return repeat_fields(launcher, route);
  }
  std::int64_t bytes = job.run;
  for (const Axis& axis : job.axes) bytes *= is_within_point(job, axis) ? axis.extent : 1;
  if (job.run < kSectorBytes && job.to.search) {
    split_into_passes(launcher, route, footprint, bytes);
    route.prefetches |= route.passes > 1;
  }
}

}  // namespace ferry::hip::walk
