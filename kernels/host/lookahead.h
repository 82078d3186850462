#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "ferry/limits.h"
#include "kernels/host/shapes.h"

namespace ferry::host {

/// Prefetches some runs of equal length a line at a time, so that a kernel can spread the reads
/// that it will need among the work that it has now.
class Lookahead {
 public:
  Lookahead() = default;
  Lookahead(const std::byte* base, std::span<const std::int64_t> offsets, std::int64_t run_bytes)
      : base_(reinterpret_cast<std::uintptr_t>(base)),
        next_(offsets.data()),
        end_(offsets.data() + offsets.size()),
        run_bytes_(run_bytes) {}

  /// Prefetches this many more lines, if any are left.
  [[gnu::always_inline]] void advance(std::int64_t lines) {
    for (; lines > 0; --lines) {
      if (at_ >= stop_) {
        if (next_ == end_) return;
        stop_ = base_ + *next_ + run_bytes_;
        at_ = (base_ + *next_++) / kLine * kLine;
      }
      __builtin_prefetch(reinterpret_cast<const void*>(at_));
      at_ += kLine;
    }
  }

  void finish() { advance(kMaxBytes); }

 private:
  std::uintptr_t base_ = 0;
  const std::int64_t* next_ = nullptr;
  const std::int64_t* end_ = nullptr;
  std::int64_t run_bytes_ = 0;
  std::uintptr_t at_ = 0;
  std::uintptr_t stop_ = 0;
};

}  // namespace ferry::host
