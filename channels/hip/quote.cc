// A step costs what its traffic does: the bytes on each side, plus a toll for each contiguous run.

#include "channels/hip/quote.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "channels/hip/driver_copy.h"
#include "channels/hip/route.h"
#include "channels/hip/tuning.h"

namespace ferry::hip {
namespace {

/// The source or the destination of a nest.
struct NestSide {
  std::int64_t Axis::*stride;
  Walk Nest::*walk;
  std::optional<Lookup> Indirect::*lookup;
};
constexpr NestSide kSource{&Axis::from, &Nest::from_walk, &Indirect::gather};
constexpr NestSide kDestination{&Axis::to, &Nest::to_walk, &Indirect::scatter};

/// Writes are posted and reads are not, so of two peers the source should do the work.
constexpr double kPullPenalty = 1.25;

bool can_run(const Step& step, const Route& route) {
  if (route.touches(Place::unreachable) || !route.touches(Place::here)) return false;
  if (step.reduction && !step.reduction->built_in && step.reduction->launch == nullptr) {
    return false;
  }
  // Reductions and scatters use atomics, which are sound only on the device's own memory.
  const auto* indirect = std::get_if<Indirect>(&step.shape);
  const bool scatters = indirect != nullptr && indirect->scatter;
  return route.to() == Place::here || !(step.reduction || scatters);
}

/// How many points in a row lie `bytes` apart on one side.
double points_in_run(const Points& points, const Walk& walk, std::int64_t bytes) {
  if (!points.boxes) return walk.per_point == bytes ? static_cast<double>(points.count) : 1;
  if (points.order.empty() || walk.per_coordinate.empty()) return 1;
  const std::size_t fastest = points.order[0];
  if (walk.per_point + walk.per_coordinate[fastest] != bytes) return 1;
  if (walk.per_point == bytes) return static_cast<double>(points.count);
  // A sample keeps quotes cheap for a million boxes.
  constexpr std::size_t kSamples = 16;
  const BoxList& boxes = *points.boxes;
  double total = 0;
  for (std::size_t i = 0; i < kSamples; ++i) {
    const std::size_t box = i * boxes.size() / kSamples;
    total += static_cast<double>(boxes.extents(box)[fastest]);
  }
  return total / kSamples;
}

/// The contiguous pieces in which a kernel goes through memory.
struct Runs {
  double bytes = 0;
  double pitch = std::numeric_limits<double>::infinity();
};

/// The bytes that reading touches for each run, where a gap costs at most a toll.
double pitch_of(double run, std::span<const Axis> axes, const NestSide& side) {
  double touched = run;
  double runs = 1;
  for (const Axis& axis : axes) {
    const auto stride = static_cast<double>(std::abs(axis.*side.stride));
    const auto extent = static_cast<double>(axis.extent);
    touched =
        extent * std::clamp(stride, touched, touched + kChannelTuning.ragged_link_run_toll_bytes);
    runs *= extent;
  }
  return touched / runs;
}

Runs runs_of(const Step& step, const Nest& nest, const NestSide& side) {
  const auto stride = [&](const Axis& axis) { return std::abs(axis.*side.stride); };
  if (std::holds_alternative<Transpose>(step.shape)) {
    const auto element = static_cast<double>(nest.element);
    const bool tiled = std::ranges::find(nest.axes, nest.element, stride) != nest.axes.end();
    return {.bytes = tiled ? std::max(element, kChannelTuning.tile_row_bytes) : element};
  }
  std::int64_t run = nest.element;
  for (std::span<const Axis> axes = nest.axes; !axes.empty(); axes = axes.subspan(1)) {
    const auto bytes = static_cast<double>(run);
    if (stride(axes[0]) != run) return {bytes, pitch_of(bytes, axes, side)};
    run *= axes[0].extent;
  }
  const auto* indirect = std::get_if<Indirect>(&step.shape);
  const bool random = indirect != nullptr && indirect->*side.lookup;
  return {.bytes = static_cast<double>(run) *
                   (random ? 1 : points_in_run(*points_of(step), nest.*side.walk, run))};
}

double microseconds(Place place, double bytes, const Runs& runs, bool reads) {
  const ChannelTuning& tuning = kChannelTuning;
  const bool ragged = place != Place::here && std::fmod(runs.bytes, tuning.line_bytes) != 0;
  double cost = runs.bytes + (ragged ? tuning.ragged_link_run_toll_bytes : tuning.run_toll_bytes);
  if (reads) cost = std::min(cost, runs.pitch);  // Close runs share a read.
  const double rate = place == Place::here   ? tuning.device_bytes_per_microsecond
                      : place == Place::peer ? tuning.peer_bytes_per_microsecond
                                             : tuning.link_bytes_per_microsecond;
  return bytes / runs.bytes * cost / rate;
}

double side_microseconds(const Step& step, const NestSide& side, Place place) {
  const Points* points = points_of(step);
  const auto count = static_cast<double>(points != nullptr ? points->count : 1);
  double total = 0;
  for (const Nest& nest : nests_of(step)) {
    const double bytes = count * static_cast<double>(nest.bytes());
    if (bytes > 0)
      total += microseconds(place, bytes, runs_of(step, nest, side), &side == &kSource);
  }
  return total;
}

/// For how long a step holds the device's memory and the links, which work at the same time.
class Load {
 public:
  void add(Place place, double time) { (place == Place::here ? near_ : far_) += time; }
  double busiest() const { return std::max(near_, far_); }

 private:
  double near_ = 0;
  double far_ = 0;
};

void add_indices(Load& load, const Device& device, const Step& step, const Lookup& lookup) {
  const Place place = device.place_of(lookup.memory);
  const auto count = static_cast<double>(points_of(step)->count);
  const double bytes = count * static_cast<double>(size_of(lookup.scalar)) *
                       static_cast<double>(lookup.target->rank);
  // Ranges are searched, and the indices of a scatter that may repeat are read twice.
  const double passes = step.repeats && !step.reduction ? 2 : 1;
  const Runs runs{.bytes = lookup.ranges ? bytes / count : bytes};
  if (bytes > 0) load.add(place, passes * microseconds(place, bytes, runs, true));
}

std::string_view method_of(const Device& device, const Step& step, const Route& route) {
  if (step.reduction) return "reduction kernel";
  if (std::holds_alternative<Indirect>(step.shape)) return "indirect kernel";
  if (std::holds_alternative<Transpose>(step.shape)) return "transpose kernel";
  if (has_boxes(step)) return "sparse kernel";
  if (std::holds_alternative<Fill>(step.shape)) return "fill kernel";
  return suits_driver(device, step, route) ? "driver copy" : "pairs kernel";
}

}  // namespace

std::optional<Quote> quote_step(const Device& device, const Step& step) {
  const Route route(device, step);
  if (!can_run(step, route)) return {};
  Load load;
  load.add(route.to(),
           side_microseconds(step, kDestination, route.to()) * (step.reduction ? 2 : 1));
  if (!std::holds_alternative<Fill>(step.shape)) {
    load.add(route.from(), side_microseconds(step, kSource, route.from()) *
                               (route.from() == Place::peer ? kPullPenalty : 1));
  }
  if (const auto* indirect = std::get_if<Indirect>(&step.shape)) {
    if (indirect->gather) add_indices(load, device, step, *indirect->gather);
    if (indirect->scatter) add_indices(load, device, step, *indirect->scatter);
  }
  return Quote{.latency_microseconds = kChannelTuning.latency_microseconds,
               .busy_microseconds = load.busiest(),
               .method = method_of(device, step, route)};
}

}  // namespace ferry::hip
