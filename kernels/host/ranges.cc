#include "kernels/host/ranges.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace ferry::host {
namespace {

/// More entries than any step asks for. Counts stop here, so that any two add without overflow.
constexpr std::int64_t kEndless = std::int64_t{1} << 61;

std::int64_t capped_sum(std::int64_t a, std::int64_t b) { return std::min(a + b, kEndless); }

template <class Index>
std::int64_t extent_of(Index first, Index last) {
  if (last < first) return 0;
  const std::uint64_t steps = static_cast<std::uint64_t>(last) - static_cast<std::uint64_t>(first);
  return static_cast<std::int64_t>(std::min<std::uint64_t>(steps, kEndless - 1)) + 1;
}

/// A coordinate past the highest one stays there, outside every target.
std::int64_t step_from(std::int64_t coordinate, std::int64_t steps) {
  return std::min(coordinate, std::numeric_limits<std::int64_t>::max() - steps) + steps;
}

}  // namespace

RangeReader::RangeReader(const Lookup& lookup, const Ranges& ranges, const Task& task,
                         std::span<const std::int64_t> directory)
    : list_(task.address(lookup.index)),
      ranges_(ranges),
      scalar_(lookup.scalar),
      rank_(lookup.target->rank),
      directory_(directory) {}

inline void RangeReader::load(std::int64_t range) {
  range_ = range;
  const std::byte* const bounds = list_ + range * ranges_.stride;
  visit_index_type(scalar_, [&]<class Index>(Index) {
    std::int64_t length = 1;
    for (std::size_t d = 0; d < rank_; ++d) {
      const auto first = load_index<Index>(bounds + d * sizeof(Index));
      const auto extent = extent_of(first, load_index<Index>(bounds + (rank_ + d) * sizeof(Index)));
      first_[d] = coordinate_of(first);
      extents_[d] = extent;
      if (__builtin_mul_overflow(length, extent, &length) || length > kEndless) length = kEndless;
    }
    length_ = length;
  });
}

inline bool RangeReader::seek(std::int64_t entry) {
  if (entry < 0) return false;
  const auto next_group = static_cast<std::size_t>(range_ + 1) / kGroup + 1;
  if (entry < start_ || (next_group < directory_.size() && directory_[next_group] <= entry)) {
    const auto after = std::ranges::upper_bound(directory_, entry);
    const std::int64_t group = directory_.empty() ? 0 : after - directory_.begin() - 1;
    range_ = group * kGroup - 1;
    start_ = directory_.empty() ? 0 : directory_[group];
    length_ = 0;
  }
  while (entry >= start_ + length_) {
    if (range_ + 1 == ranges_.count) return false;
    start_ += length_;
    load(range_ + 1);
  }
  return true;
}

Stretch RangeReader::read(std::int64_t entry, std::int64_t most, PatchFinder& finder) {
  if (!seek(entry)) return {.count = entry < 0 ? 1 : most};
  Coordinates index;
  std::int64_t position = entry - start_;
  for (std::size_t d = 0; d < rank_; ++d) {
    const bool last = d + 1 == rank_;
    const std::int64_t steps = last ? position : position % extents_[d];
    position = last ? 0 : position / extents_[d];
    index[d] = step_from(first_[d], steps);
    if (d == 0) most = std::min(most, extents_[0] - steps);
  }
  return finder.find(index, most);
}

std::int64_t RangeReader::entries_of_group(std::int64_t group) {
  std::int64_t total = 0;
  const std::int64_t end = std::min((group + 1) * kGroup, ranges_.count);
  for (std::int64_t range = group * kGroup; range < end; ++range) {
    load(range);
    total = capped_sum(total, length_);
  }
  return total;
}

void RangeDirectory::reserve(const Ranges& ranges) {
  starts_.resize(divide_up(ranges.count, RangeReader::kGroup));
}

void RangeDirectory::count(const Lookup& lookup, const Ranges& ranges, const Task& task,
                           Portion portion) {
  RangeReader reader(lookup, ranges, task, {});
  const Range groups = portion.of(std::ssize(starts_));
  for (std::int64_t group = groups.begin; group < groups.end; ++group) {
    starts_[group] = reader.entries_of_group(group);
  }
}

void RangeDirectory::total() {
  std::int64_t before = 0;
  for (std::int64_t& start : starts_) {
    const std::int64_t entries = std::exchange(start, before);
    before = capped_sum(before, entries);
  }
}

}  // namespace ferry::host
