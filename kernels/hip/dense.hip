// Picks the kernel for a dense step.

#include <algorithm>
#include <cstdlib>
#include <variant>

#include "kernels/hip/dense.h"
#include "kernels/hip/kernels.h"
#include "kernels/hip/words.h"

namespace ferry::hip {
namespace {

constexpr DenseTuning kTuning{};

/// Whether going in the destination's order would read in scattered or narrow pieces.
bool wants_tiles(const Nest& nest, const DenseTuning& tuning) {
  if (nest.axes.empty() || nest.element > tuning.largest_tiled_element ||
      nest.bytes() < tuning.least_tiled_bytes) {
    return false;
  }
  const Axis& first = nest.axes[0];
  const bool narrow = nest.element < kWordBytes && nest.element != 8;
  if (narrow && first.to == nest.element && std::abs(first.from) < kSectorBytes) return true;

  // Follow the destination's order for as long as it reads one neighbourhood of the source.
  std::int64_t span = nest.element;
  auto axis = nest.axes.begin();
  for (; axis != nest.axes.end() && std::abs(axis->from) <= span + kSectorBytes; ++axis) {
    span += (axis->extent - 1) * std::abs(axis->from);
    if (span > tuning.largest_tiled_element) return false;
  }
  return std::any_of(axis, nest.axes.end(), [&](const Axis& later) {
    return later.from != 0 && std::abs(later.from) < std::abs(axis->from) &&
           std::abs(later.from) <= span + 4 * kSectorBytes;
  });
}

}  // namespace

void copy_nests(const DenseLaunch& launch, std::span<const Nest> nests) {
  if (nests.size() == 1 && wants_tiles(nests[0], launch.tuning) && copy_tiles(launch, nests[0])) {
    return;
  }
  copy_rows(launch, nests);
}

void copy_transpose(const DenseLaunch& launch, const Transpose& transpose) {
  if (transpose.nests.size() > 1 && copy_records(launch, transpose)) return;
  copy_nests(launch, transpose.nests);
}

void launch_pairs(Launcher& launcher, const Task& task) {
  copy_nests({launcher, task, kTuning}, std::get<Pairs>(task.step->shape).nests);
}

void launch_fill(Launcher& launcher, const Task& task) {
  fill_rows({launcher, task, kTuning}, std::get<Fill>(task.step->shape).nests);
}

void launch_transpose(Launcher& launcher, const Task& task) {
  copy_transpose({launcher, task, kTuning}, std::get<Transpose>(task.step->shape));
}

}  // namespace ferry::hip
