#pragma once

// The parts that steps of different shapes have in common.

#include <span>
#include <variant>

#include "ferry/channel/step.h"

namespace ferry {

inline std::span<const Nest> nests_of(const Step& step) {
  if (const auto* pairs = std::get_if<Pairs>(&step.shape)) return pairs->nests;
  if (const auto* fill = std::get_if<Fill>(&step.shape)) return fill->nests;
  if (const auto* transpose = std::get_if<Transpose>(&step.shape)) return transpose->nests;
  return {&std::get<Indirect>(step.shape).nest, 1};
}

/// Null for a transpose, which has a single point.
inline const Points* points_of(const Step& step) {
  if (const auto* pairs = std::get_if<Pairs>(&step.shape)) return &pairs->points;
  if (const auto* fill = std::get_if<Fill>(&step.shape)) return &fill->points;
  if (const auto* indirect = std::get_if<Indirect>(&step.shape)) return &indirect->points;
  return nullptr;
}

}  // namespace ferry
