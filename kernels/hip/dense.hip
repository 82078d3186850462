// Picks the kernel for a dense step.

#include <cstdlib>
#include <variant>

#include "kernels/hip/dense.h"
#include "kernels/hip/kernels.h"
#include "kernels/hip/record_table.h"
#include "kernels/hip/words.h"

namespace ferry::hip {
namespace {

constexpr DenseTuning kTuning{};

/// Whether axis `k` is among the source's fastest, yet comes after a slower one in the destination.
bool is_out_of_order(const Nest& nest, std::size_t k, std::int64_t long_run) {
  const std::int64_t stride = std::abs(nest.axes[k].from);
  std::int64_t run_below = nest.element;
  bool overtaken = false;
  for (std::size_t j = 0; j < nest.axes.size(); ++j) {
    const std::int64_t other = std::abs(nest.axes[j].from);
    if (other != 0 && other < stride) run_below *= nest.axes[j].extent;
    overtaken |= j < k && other > stride;
  }
  return stride != 0 && overtaken && run_below < long_run;
}

/// Whether going in the destination's order would read in scattered or narrow pieces.
bool wants_tiles(const DenseLaunch& launch, const Nest& nest) {
  const DenseTuning& tuning = launch.tuning;
  const std::int64_t access = nest.element < kWordBytes ? launch.common_granule(nest) : kWordBytes;
  if (nest.axes.empty() || nest.element >= tuning.long_run ||
      nest.bytes() < tuning.least_tiled_accesses * access) {
    return false;
  }
  const Axis& first = nest.axes[0];
  const bool packs = first.to == nest.element && std::abs(first.from) < kSectorBytes;
  if (packs && nest.element < kWordBytes && access < tuning.least_plain_granule &&
      !launch.combs(nest)) {
    return true;
  }
  for (std::size_t k = 1; k < nest.axes.size(); ++k) {
    if (is_out_of_order(nest, k, tuning.long_run)) return true;
  }
  return false;
}

bool copy_records(const DenseLaunch& launch, const RecordTable& table) {
  const std::span<const Axis> axes = table.nests[0].axes;
  if (!table.packs && axes.size() > 1 && axes[0].extent < launch.tuning.least_line_records) {
    return copy_record_boxes(launch, table) || copy_record_lines(launch, table);
  }
  return copy_record_lines(launch, table) || copy_record_boxes(launch, table);
}

}  // namespace

void copy_nests(const DenseLaunch& launch, std::span<const Nest> nests) {
  if (nests.size() == 1 && wants_tiles(launch, nests[0]) && copy_tiles(launch, nests[0])) {
    return;
  }
  copy_rows(launch, nests);
}

void copy_transpose(const DenseLaunch& launch, const Transpose& transpose) {
  if (transpose.nests.size() > 1 && copy_records(launch, RecordTable(transpose))) return;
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
