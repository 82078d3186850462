#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "kernels/hip/launcher.h"
#include "kernels/hip/walk/job.h"
#include "kernels/hip/walk/walker.h"

namespace ferry::hip::walk {

/// How a job is cut into items, and in which order they go.
struct Route {
  struct Leg {
    std::int64_t extent = 1;
    std::int64_t from = 0;
    std::int64_t to = 0;
    std::int64_t along = 0;
  };

  const Job* job = nullptr;
  std::vector<Leg> inner{};
  std::vector<Leg> outer{};
  Leg repeat{};
  std::int64_t length = 1;
  bool slots = false;

  /// The points to visit.
  std::int64_t first = 0;
  std::int64_t count = 0;
  /// If set, the rows of boxes are cut into slots, with this slack.
  std::optional<std::int64_t> row_slack{};

  Parts parts{};
  std::int64_t passes = 1;
  const std::uint8_t* dropped = nullptr;
  bool counts_bad = true;
  bool backwards = false;
  /// Whether to fetch the parts of the destination that are about to be written in pieces.
  bool prefetches = false;
  /// If set, only these items run.
  std::optional<Range> items{};

  std::int64_t items_per_point() const;
  /// Items for each position, in all loops and passes.
  std::int64_t items_per_position() const;
};

/// Items of `width` bytes, which divides the job's run.
Route by_words(const Job& job, std::int64_t width);
Route by_slots(const Job& job);
/// One item a point.
Route by_points(const Job& job);
/// Whether slots are quicker than words of `width` bytes.
bool suits_slots(const Job& job, std::int64_t width);

/// Makes several passes, where that pays, so that random accesses to `footprint` bytes stay in the
/// cache. Those bytes map evenly to the addresses of the scatter.
/// Every pass reads the indices again, and `bytes_per_point` more.
void split_into_passes(const Launcher& launcher, Route& route, std::int64_t footprint,
                       std::int64_t bytes_per_point);
/// Chooses between taking fields together and making passes over a target.
void fit_to_cache(const Launcher& launcher, Route& route);

using AnyWalker = std::variant<Walker<std::uint32_t>, Walker<std::uint64_t>>;

/// The kernel's argument, with 32-bit offsets if they do.
AnyWalker make_walker(Launcher& launcher, const Route& route);
/// The argument of a quicker kernel, if the route has that shape.
std::optional<List> make_list(const Route& route);

}  // namespace ferry::hip::walk
