#pragma once

#include <algorithm>
#include <cstdint>
#include <map>

#include "ferry/box.h"

namespace ferry::fabric {

/// Ranges that may overlap, each with a value.
template <class Value>
class Intervals {
 public:
  bool empty() const { return by_begin_.empty(); }

  void add(Range range, Value value) {
    by_begin_.emplace(range.begin, std::pair(range.end, std::move(value)));
    longest_ = std::max(longest_, range.end - range.begin);
  }

  void remove(Range range, const Value& value) {
    auto [entry, end] = by_begin_.equal_range(range.begin);
    while (entry != end) {
      entry = entry->second.second == value ? by_begin_.erase(entry) : std::next(entry);
    }
    if (by_begin_.empty()) longest_ = 0;
  }

  /// Visits the values of those that share a point with `range`.
  void for_each_overlap(Range range, auto visit) const {
    for (auto entry = by_begin_.upper_bound(range.begin - longest_);
         entry != by_begin_.end() && entry->first < range.end; ++entry) {
      const auto& [end, value] = entry->second;
      if (std::max(entry->first, range.begin) < std::min(end, range.end)) visit(value);
    }
  }

 private:
  std::multimap<std::int64_t, std::pair<std::int64_t, Value>> by_begin_;
  std::int64_t longest_ = 0;
};

}  // namespace ferry::fabric
