#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/host/shapes.h"

namespace ferry::host {

/// Prefetches some runs of equal length, a few lines at a time.
class Lookahead {
 public:
  Lookahead() = default;
  Lookahead(const std::byte* base, std::span<const std::int64_t> offsets, std::int64_t run_bytes,
            std::int64_t lines)
      : base_(reinterpret_cast<std::uintptr_t>(base)),
        next_(offsets.data()),
        end_(offsets.data() + offsets.size()),
        run_bytes_(run_bytes),
        lines_(lines),
        near_(offsets.size() == 1) {}

  /// About how many there are in all.
  std::int64_t lines() const { return lines_; }

  /// Prefetches this many more lines, or as many as are left.
  [[gnu::always_inline]] void advance(std::int64_t lines) {
    std::uintptr_t at = at_;
    for (std::uintptr_t budget = lines * kLine;;) {
      const std::uintptr_t stop = std::min(stop_, at + budget);
      budget -= stop - at;
      if (near_) {
        for (; at != stop; at += kLine) prefetch(reinterpret_cast<const std::byte*>(at));
      } else {
        for (; at != stop; at += kLine) prefetch_far(reinterpret_cast<const std::byte*>(at));
      }
      if (at != stop_ || next_ == end_) break;
      at = (base_ + *next_) / kLine * kLine;
      stop_ = (base_ + *next_++ + run_bytes_ + kLine - 1) / kLine * kLine;
    }
    at_ = at;
  }

 private:
  std::uintptr_t base_ = 0;
  const std::int64_t* next_ = nullptr;
  const std::int64_t* end_ = nullptr;
  std::int64_t run_bytes_ = 0;
  std::int64_t lines_ = 0;
  /// One run cannot crowd the sets of the first-level cache, so it is fetched all the way.
  bool near_ = false;
  std::uintptr_t at_ = 0;
  std::uintptr_t stop_ = 0;
};

}  // namespace ferry::host
