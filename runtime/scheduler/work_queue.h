#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "runtime/scheduler/work.h"

namespace ferry::runtime {

/// Empties an array, and gives back the memory that a flood made it take.
inline void recycle(std::vector<Work*>& works) noexcept {
  constexpr std::size_t kMostKept = 1 << 15;
  works.clear();
  if (works.capacity() > kMostKept) works = std::vector<Work*>();
}

/// First in, first out. It is an array and not a list, so that joining it does not touch the work,
/// and its reader can fetch ahead what other cores wrote.
class WorkQueue {
 public:
  bool empty() const { return first_ == works_.size(); }
  Work& front() const { return *works_[first_]; }

  /// If it throws, it has taken none.
  void push(std::span<Work* const> works) {
    works_.insert(works_.end(), works.begin(), works.end());
  }
  void pop() {
    if (first_ + kAhead < works_.size()) prefetch(works_[first_ + kAhead]);
    if (2 * ++first_ < works_.size()) return;
    works_.erase(works_.begin(), works_.begin() + static_cast<std::ptrdiff_t>(first_));
    first_ = 0;
    if (empty()) recycle(works_);
  }

 private:
  static constexpr std::size_t kAhead = 8;

  std::vector<Work*> works_;
  std::size_t first_ = 0;
};

}  // namespace ferry::runtime
