#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>

#include "harness/bench/workspace.h"
#include "harness/ceiling/traffic.h"

namespace ferry::harness {

/// The route of the plain copy or fill that sets a case's ceiling.
Route ceiling_route(const Case& spec, const Route& route, const Machine& machine);
/// No less than the size of that copy or fill, and known without counting lines.
std::int64_t most_ceiling_bytes(const Geometry& geometry, const Route& plain);

/// Times what a case is compared with, none of which goes through Ferry's transfers. It overwrites
/// the workspace.
class Yardsticks {
 public:
  Yardsticks(const Machine& machine, const Workspace& workspace, Team& team, Seconds budget)
      : machine_(machine), workspace_(workspace), team_(team), budget_(budget) {}

  /// Nothing for an empty case, or one of the group `small`.
  std::optional<Microseconds> ceiling(const Geometry& geometry, const Traffic& traffic,
                                      const Route& route) const;
  /// The time of the one driver call that does the same job, if there is one.
  std::optional<Microseconds> driver(const Geometry& geometry, const Route& route) const;
  Microseconds latency(const Route& route);

 private:
  Microseconds time_copy(const Route& route, std::int64_t size, PlainCopy offsets = {}) const;
  Microseconds time_fill(Place place, std::int64_t size) const;

  const Machine& machine_;
  const Workspace& workspace_;
  Team& team_;
  Seconds budget_;
  std::map<std::pair<Place, Place>, Microseconds> latencies_;
};

}  // namespace ferry::harness
