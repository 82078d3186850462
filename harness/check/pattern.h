#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace ferry::harness {

/// An endless, seeded sequence of test data, any part of which can be made on its own.
struct Pattern {
  std::uint64_t seed = 0;
  /// Doubles that hold small positive integers, whose sums are exact in any order; or random bytes.
  bool summands = false;

  /// Writes the part that starts at `offset`. Offset and size are multiples of 8.
  void paint(std::span<std::byte> bytes, std::int64_t offset) const;
};

}  // namespace ferry::harness
