#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace ferry::runtime {

/// Names a transfer in one engine's trace.
struct TraceId {
  const void* tracer = nullptr;
  std::size_t number = 0;

  friend bool operator==(const TraceId&, const TraceId&) = default;
};

/// The traced transfers that an event stands for. Null if there are none.
using Lineage = std::shared_ptr<const std::vector<TraceId>>;

}  // namespace ferry::runtime
