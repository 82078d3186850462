#pragma once

// Short runs of the destination, with gaps between them, are written granule by granule: words
// would mostly be ragged, and take several narrow stores each. To make a granule cheap, a block's
// threads are the teeth of a few combs. A tooth is a granule of the innermost loops, and its thread
// finds it once. The combs then take the steps of the other loops in turn, from a list in shared
// memory.

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/hip/dense.h"
#include "kernels/hip/words.h"

namespace ferry::hip {

/// Where nearly every sector has a gap, a block settles its lines before it writes any.
struct Lookahead {
  std::uint16_t span = 0;  ///< Of one step. With 0, the teeth settle their lines instead.
  /// A step that starts this far into a line leaves that line to the step before.
  std::uint16_t window = 0;

  __device__ __forceinline__ void settle(const std::byte* step) const {
    const auto lead = static_cast<std::uint32_t>(address_bits(step) & (kLineBytes - 1));
    if (lead < window) settle_line(step);
    for (std::uint32_t at = kLineBytes - lead; at < span; at += kLineBytes) settle_line(step + at);
  }
};

/// For combs whose teeth make up `run` bytes and the axes `within`, and step along `next` at first.
inline Lookahead lookahead_of(const DenseTuning& tuning, std::int64_t granule, std::int64_t run,
                              std::span<const Axis> within, const Axis& next) {
  if (granule > tuning.largest_lookahead_granule ||
      (within.empty() ? next.to : within[0].to) > tuning.most_lookahead_pitch)
    return {};
  std::int64_t span = run;
  for (const Axis& axis : within) {
    if (axis.to - span >= kLineBytes) return {};
    span += (axis.extent - 1) * axis.to;
  }
  if (span > UINT16_MAX) return {};
  // The first step along `next` has none before it, so a window misses a line each time round.
  const bool shares_lines = next.to < kLineBytes / 2 && next.extent > tuning.least_teeth;
  const std::int64_t window = shares_lines ? next.to : kLineBytes;
  return {static_cast<std::uint16_t>(span), static_cast<std::uint16_t>(window)};
}

/// The stores of one tooth. Whichever tooth is the last in a line settles it, at once: a moment
/// later is too late, and threads that ask for one line take a turn each.
class ToothWriter {
 public:
  /// The tooth lies `position` bytes into its run, and `gap` bytes before the next tooth.
  __device__ __forceinline__ ToothWriter(std::byte* to, bool settles, std::uint32_t position,
                                         std::uint32_t run_bytes, std::uint64_t gap)
      : to_(to) {
    if (settles && (position < kLineBytes || position + kLineBytes >= run_bytes)) {
      last_from_ = kLineBytes - static_cast<int>(lesser<std::uint64_t>(gap, kLineBytes));
    }
  }

  template <class Offset, class T>
  __device__ __forceinline__ void operator()(Offset step, const T& value) const {
    std::byte* const address = to_ + step;
    store(address, value);
    if (static_cast<int>(address_bits(address) & (kLineBytes - 1)) >= last_from_) {
      settle_line(address);
    }
  }

 private:
  std::byte* to_;
  int last_from_ = kLineBytes;  ///< From here on in a line, the next tooth is in another.
};

}  // namespace ferry::hip
