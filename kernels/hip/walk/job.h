#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ferry/channel/channel.h"
#include "kernels/hip/launcher.h"
#include "kernels/hip/walk/walker.h"
#include "kernels/hip/words.h"

namespace ferry::hip::walk {

/// The offsets from `low` to `high`, inclusive.
struct Span {
  std::int64_t low = 0;
  std::int64_t high = 0;

  /// Widens the span by a loop.
  void sweep(std::int64_t stride, std::int64_t extent) {
    (stride < 0 ? low : high) += stride * (extent - 1);
  }
  std::int64_t width() const { return high - low; }
};

/// Bounds how far a walk moves its operand.
Span span_of(const Walk& walk, const Points& points);

/// A lookup whose tables are on the device, and what the host knows of the addresses it yields.
struct Search {
  const Lookup* lookup = nullptr;
  Finder<std::uint64_t> finder{};
  Span addresses{};
  std::int64_t spread = 0;  ///< OR of the distances between them.
  std::int64_t pitch = 0;   ///< The smallest stride of a dimension, or 0.
  bool narrow = true;       ///< Whether 32-bit offsets do within the target.
};

Search prepare_search(Launcher& launcher, const Task& task, const Lookup& lookup,
                      const Points& points);

/// Scans a list of ranges on the device.
RangeTable scan_ranges(Launcher& launcher, const Indices& indices, const Ranges& ranges,
                       Span entries);

/// One side of a job.
struct End {
  Address base = 0;  ///< Or, with a search, the offset from what it finds.
  const Walk* walk = nullptr;
  std::optional<Search> search{};
};

/// One nest of a task over its points, with addresses.
struct Job {
  const Points* points = nullptr;
  End from{};
  End to{};
  std::int64_t run = 0;  ///< Contiguous bytes, within the loops of `axes`.
  std::vector<Axis> axes{};

  /// Whether there is no source, and every aligned word of the destination takes `pattern`.
  bool constant = false;
  Word pattern{};
  /// Whether the source is one run's worth for all, followed by a word more of the same cycle.
  bool periodic = false;
  bool reads_zeros = false;
  BadCounter* bad = nullptr;

  bool is_indirect() const { return from.search || to.search; }
  /// Whether the destination's points may lie apart from one another.
  bool has_gaps() const { return to.search || (points->boxes && to.walk->per_point == 0); }
  /// Makes the runs as long as both sides allow.
  void lengthen_runs();
  /// The distance between neighbouring points on a direct side.
  std::int64_t point_stride(const End& end) const;
  /// OR of the distances between the destination's points, and between its runs.
  std::int64_t to_point_spread() const;
  std::int64_t to_spread() const;
  /// The first run of the destination, or one that is as well aligned.
  std::int64_t to_anchor() const;
  /// Bounds the addresses at which points begin in the destination.
  Span to_points() const;
  /// The widest granule that every address and length is a multiple of.
  int grain() const;
};

/// The jobs of any task. This uploads what they need, and scans their ranges.
std::vector<Job> jobs_of(Launcher& launcher, const Task& task);

}  // namespace ferry::hip::walk
