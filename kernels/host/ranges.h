#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "ferry/channel/channel.h"
#include "ferry/limits.h"
#include "kernels/host/block.h"
#include "kernels/host/indices.h"
#include "kernels/host/patches.h"

namespace ferry::host {

/// Reads the list of entries that a lookup's ranges stand for.
class RangeReader {
 public:
  /// Ranges that one number of a directory stands for.
  static constexpr std::int64_t kGroup = 128;

  /// `directory` gives the first entry of each group of ranges. It may be empty, and then seeking
  /// starts from the first range.
  RangeReader(const Lookup& lookup, const Ranges& ranges, const Task& task,
              std::span<const std::int64_t> directory);

  /// The addresses of `entry` and of as many as possible of the `most - 1` that follow it.
  Stretch read(std::int64_t entry, std::int64_t most, PatchFinder& finder);
  /// The quick way through a list of rank 1: if `entry` starts the next range, and that lies within
  /// `bounds`, its first `most` coordinates.
  std::optional<Range> read_next(std::int64_t entry, std::int64_t most, Range bounds) {
    if (rank_ != 1 || entry != start_ + length_ || range_ + 1 == ranges_.count) return {};
    const std::byte* const ends = list_ + (range_ + 1) * ranges_.stride;
    const auto [first, last] = visit_index_type(scalar_, [&]<class Index>(Index) {
      return std::pair(coordinate_of(load_index<Index>(ends)),
                       coordinate_of(load_index<Index>(ends + sizeof(Index))));
    });
    if (first < bounds.begin || first > last || last >= bounds.end || last - first >= kMaxBytes)
      return {};
    ++range_;
    start_ = entry;
    first_[0] = first;
    length_ = extents_[0] = last - first + 1;
    return Range{first, first + std::min(length_, most)};
  }
  /// How many entries a group stands for.
  std::int64_t entries_of_group(std::int64_t group);

 private:
  /// Makes `range` the current one, without moving `start_`.
  void load(std::int64_t range);
  /// Makes the range that holds `entry` the current one, if there is one.
  bool seek(std::int64_t entry);

  const std::byte* list_;
  Ranges ranges_;
  Scalar scalar_;
  std::size_t rank_;
  std::span<const std::int64_t> directory_;

  std::int64_t range_ = -1;
  std::int64_t start_ = 0;  ///< The first entry of the current range.
  std::int64_t length_ = 0;
  Coordinates first_;
  Coordinates extents_;
};

/// Lets shares start in the middle of a list of ranges. The ranges are data, so a task builds it
/// afresh: several threads `count` portions of it, and then one calls `total`.
class RangeDirectory {
 public:
  void reserve(const Ranges& ranges);
  void count(const Lookup& lookup, const Ranges& ranges, const Task& task, Portion portion);
  void total();

  std::span<const std::int64_t> starts() const { return starts_; }

 private:
  std::vector<std::int64_t> starts_;
};

}  // namespace ferry::host
