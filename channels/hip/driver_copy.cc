#include "channels/hip/driver_copy.h"

#include <algorithm>

#include "channels/hip/tuning.h"

namespace ferry::hip {
namespace {

/// AMD's copy engines take rectangles only in units of this many bytes.
constexpr std::int64_t kRectangleUnit = 4;

}  // namespace

bool suits_driver(const Device& device, const Step& step, const Route& route) {
  if (!route.leaves_device()) return false;
  const auto* pairs = std::get_if<Pairs>(&step.shape);
  if (pairs == nullptr || step.reduction || pairs->points.boxes || pairs->nests.size() != 1) {
    return false;
  }
  const Nest& nest = pairs->nests[0];
  if (nest.axes.empty()) return true;
  const Axis& rows = nest.axes[0];
  return nest.axes.size() == 1 && step.bytes >= kChannelTuning.least_pitched_driver_bytes &&
         nest.element >= kChannelTuning.least_driver_row_bytes &&
         rows.extent <= kChannelTuning.most_driver_rows &&
         std::min(rows.from, rows.to) >= nest.element &&
         std::max(rows.from, rows.to) <= device.most_pitch() &&
         (nest.element | rows.from | rows.to) % kRectangleUnit == 0;
}

bool copy_by_driver(hipStream_t stream, const Task& task, const Route& route) {
  const Nest& nest = std::get<Pairs>(task.step->shape).nests[0];
  std::byte* to = task.address(nest.to);
  const std::byte* from = task.address(nest.from);
  const hipMemcpyKind kind = route.from() == Place::pinned ? hipMemcpyHostToDevice
                             : route.to() == Place::pinned ? hipMemcpyDeviceToHost
                                                           : hipMemcpyDeviceToDevice;
  if (nest.axes.empty()) {
    check(hipMemcpyAsync(to, from, nest.element, kind, stream), "start a copy");
    return true;
  }
  if ((bits_of(to) | bits_of(from)) % kRectangleUnit != 0) return false;
  const Axis& rows = nest.axes[0];
  check(hipMemcpy2DAsync(to, rows.to, from, rows.from, nest.element, rows.extent, kind, stream),
        "start a pitched copy");
  return true;
}

}  // namespace ferry::hip
