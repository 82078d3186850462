#pragma once

#include <cstdint>

#include "ferry/device/hip.h"
#include "kernels/hip/walk/access.h"
#include "kernels/hip/walk/walker.h"

namespace ferry::hip::walk {

/// Narrows each inclusive span `low` to `high` to the last interval that starts at or before its
/// position. The searches advance together, so that their loads overlap.
template <class Start, int Batch>
__device__ __forceinline__ void bisect(const Directory<Start>& directory,
                                       const Start (&positions)[Batch], std::uint32_t (&low)[Batch],
                                       std::uint32_t (&high)[Batch]) {
  for (;;) {
    bool open = false;
    each<Batch>([&](int k) { open |= low[k] != high[k]; });
    if (!open) return;
    each<Batch>([&](int k) {
      const std::uint32_t middle = high[k] - (high[k] - low[k]) / 2;
      const bool within =
          directory.starts[std::uint64_t{middle} * directory.starts_stride] <= positions[k];
      low[k] = within ? middle : low[k];
      high[k] = within ? high[k] : middle - 1;
    });
  }
}

/// The interval of each position. The directory's first granule begins at `origin`.
template <class Start, int Batch>
__device__ __forceinline__ void find_intervals(const Directory<Start>& directory, Start origin,
                                               const Start (&positions)[Batch],
                                               std::uint32_t (&intervals)[Batch]) {
  if (directory.marked) {
    each<Batch>([&](int k) {
      const Start position = positions[k] - origin;
      const auto granule = directory.granules[position >> Directory<Start>::kMarkedShift];
      intervals[k] = granule.interval + __popc(granule.marks << (~position & 31));
    });
    return;
  }
  std::uint32_t last[Batch];
  each<Batch>([&](int k) {
    const auto* granule = directory.granules + ((positions[k] - origin) >> directory.shift);
    intervals[k] = granule[0].interval;
    last[k] = granule[1].interval;
  });
  bisect(directory, positions, intervals, last);
}

}  // namespace ferry::hip::walk
