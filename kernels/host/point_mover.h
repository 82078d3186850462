#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "ferry/channel/step.h"
#include "kernels/host/block.h"
#include "kernels/host/mover.h"

namespace ferry::host {

/// Moves a portion of a nest at each of many listed pairs of addresses. Where destinations are
/// equal, the later pair wins.
void move_at_points(const Singles& points, std::span<const Axis> axes, Portion portion,
                    Mover& mover);

/// The same, with zeros for a source; `points.from` is not used.
void zero_at_points(const Singles& points, std::span<const Axis> axes, Portion portion,
                    Mover& mover);

}  // namespace ferry::host
