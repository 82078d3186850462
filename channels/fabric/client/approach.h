#pragma once

// Which steps the channel takes, how it moves each nest, and what that costs.

#include <optional>
#include <span>

#include "channels/fabric/tuning.h"
#include "ferry/channel/channel.h"

namespace ferry::fabric {

/// One side of a step's nests.
struct Face {
  Operand Nest::*operand;
  Walk Nest::*walk;
  std::int64_t Axis::*stride;
  std::optional<Lookup> Indirect::*lookup;
};

/// A step with one remote side, seen from this engine.
struct Crossing {
  Crossing(const Step& whole, Memory remote);

  const Step& step;
  bool gets;
  bool fills;
  const Indirect* indirect;
  const Points* points;
  Face near;
  Face far;

  std::int64_t point_count() const { return points != nullptr ? points->count : 1; }
  /// Whether its points must be written in order.
  bool last_wins() const {
    return indirect != nullptr && indirect->scatter && step.repeats && !step.reduction;
  }
  bool has_many_elements(const Nest& nest) const { return !nest.axes.empty() || point_count() > 1; }
  /// Whether the local side's bytes have no gaps, in whatever order and however often they are
  /// used.
  bool is_dense(const Nest& nest) const;
  /// Whether each element goes by itself, with no copy. Otherwise the local side is dense, and goes
  /// with a recipe.
  bool goes_by_runs(const Nest& nest, const Costs& costs) const;
};

/// What the channel knows of its machine.
struct Surroundings {
  std::span<const MemoryInfo> memories;
  Memory remote;
  Costs costs;
  bool reaches_devices = false;
};

/// Declines what the planner had better pack or unpack in host memory first.
std::optional<Quote> quote(const Step& step, const Surroundings& surroundings);

}  // namespace ferry::fabric
