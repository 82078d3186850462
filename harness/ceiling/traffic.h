#pragma once

#include <cstdint>
#include <optional>

#include "harness/workload/indices.h"

namespace ferry::harness {

inline constexpr std::int64_t kLineBytes = 64;

/// The distinct cache lines that one pass over a case's pieces cannot avoid.
struct Traffic {
  std::int64_t lines_read = 0;
  std::int64_t lines_written = 0;

  std::int64_t bytes() const { return (lines_read + lines_written) * kLineBytes; }
};

Traffic count_traffic(const Geometry& geometry, const Indices& indices);

/// Where the bytes start in the two slots, if a case is just one contiguous copy.
struct PlainCopy {
  std::int64_t from = 0;
  std::int64_t to = 0;
};

std::optional<PlainCopy> as_plain_copy(const Geometry& geometry);

}  // namespace ferry::harness
