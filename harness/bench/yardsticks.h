#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>

#include "harness/bench/workspace.h"
#include "harness/ceiling/traffic.h"

namespace ferry::harness {

/// Makes room for what `Yardsticks` does about a case.
void include_yardsticks(Needs& needs, const Geometry& geometry, const Route& route,
                        const Machine& machine);

/// Times the bounds on a case, with none of Ferry's transfers. It overwrites the workspace.
class Yardsticks {
 public:
  Yardsticks(const Machine& machine, const Workspace& workspace, Team& team, Seconds budget)
      : machine_(machine), workspace_(workspace), team_(team), budget_(budget) {}

  /// Nothing for an empty case, one of the group `small`, or one that only a network bounds.
  std::optional<Microseconds> ceiling(const Geometry& geometry, const Indices& indices,
                                      const Traffic& traffic, const Route& route) const;
  /// Nothing for a file or a network.
  std::optional<Microseconds> latency(const Route& route);

 private:
  Microseconds time_copy(const Route& route, std::int64_t size) const;
  Microseconds time_fill(Place place, std::int64_t size) const;
  Microseconds time_files(const Geometry& geometry, const Indices& indices,
                          const Route& route) const;
  Microseconds time_read(Role role, Range span) const;
  Microseconds time_write(const std::vector<Range>& runs) const;

  const Machine& machine_;
  const Workspace& workspace_;
  Team& team_;
  Seconds budget_;
  std::map<std::pair<Place, Place>, Microseconds> latencies_;
};

}  // namespace ferry::harness
