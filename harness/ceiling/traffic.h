#pragma once

#include <cstdint>
#include <vector>

#include "harness/workload/indices.h"
#include "harness/workload/links.h"

namespace ferry::harness {

inline constexpr std::int64_t kLineBytes = 64;

constexpr std::int64_t lines_for(std::int64_t bytes) {
  return (bytes + kLineBytes - 1) / kLineBytes;
}

/// The distinct cache lines that one pass over a case's pieces cannot avoid.
struct Traffic {
  std::int64_t lines_read = 0;
  std::int64_t lines_written = 0;

  std::int64_t bytes() const { return (lines_read + lines_written) * kLineBytes; }
};

Traffic count_traffic(const Geometry& geometry, const Indices& indices);

/// The bytes of the source's or the destination's slot that a case touches: in rising order, and
/// with a gap after each run.
std::vector<Range> touched_runs(const Geometry& geometry, const Indices& indices, Role role);
/// From the first of those bytes to the last.
Range touched_span(const Geometry& geometry, const Indices& indices, Role role);

}  // namespace ferry::harness
