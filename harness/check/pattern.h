#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace ferry::harness {

/// What test data holds.
enum class Content : std::uint8_t {
  bytes,
  /// Words that are normal as doubles and as pairs of floats, and otherwise random. Memory can be
  /// a tenth quicker with regular data, which would favour whoever got it.
  numbers,
  /// Doubles that hold small positive integers, whose sums are exact in any order.
  summands,
};

/// An endless, seeded sequence of test data, any part of which can be made on its own.
struct Pattern {
  std::uint64_t seed = 0;
  Content content = Content::bytes;

  /// Writes the part that starts at `offset`. Offset and size are multiples of 8.
  void paint(std::span<std::byte> bytes, std::int64_t offset) const;
};

}  // namespace ferry::harness
