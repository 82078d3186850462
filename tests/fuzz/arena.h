#pragma once

#include <algorithm>
#include <span>

#include "tests/conformance/place.h"

namespace ferry::fuzz {

/// Whole pages with a guard page at each end.
class Arena {
 public:
  static constexpr std::int64_t kSize = 64 << 10;

  Arena() {
    conformance::Random any(0);
    buffer_ = conformance::guarded_bytes(kSize, any).buffer;
  }

  std::span<std::byte> bytes() const { return {buffer_.data(), kSize}; }
  /// The address from which `reach` touches one guard page or the other. It must fit.
  std::byte* base_for(Range reach, bool at_end) const {
    return reinterpret_cast<std::byte*>(reinterpret_cast<std::intptr_t>(buffer_.data()) +
                                        (at_end ? kSize - reach.end : -reach.begin));
  }
  static bool fits(Range reach) { return reach.end - reach.begin <= kSize; }

 private:
  Buffer buffer_;
};

}  // namespace ferry::fuzz
