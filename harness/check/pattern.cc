#include "harness/check/pattern.h"

#include <bit>
#include <cstring>

#include "harness/support/random.h"

namespace ferry::harness {
namespace {

std::uint64_t word_of(Content content, std::uint64_t bits) {
  // An exponent that starts with 01 is neither all zeros nor all ones.
  constexpr std::uint64_t kFirstOfExponents = 0x4000'0000'4000'0000;
  if (content == Content::numbers) return (bits & ~kFirstOfExponents) | kFirstOfExponents >> 1;
  if (content == Content::bytes) return bits;
  return std::bit_cast<std::uint64_t>(1.0 + static_cast<int>(bits % 4096));
}

}  // namespace

void Pattern::paint(std::span<std::byte> bytes, std::int64_t offset) const {
  Random random(Random(seed).next());
  random.skip(offset / 8);
  const Content kind = content;
  for (std::size_t at = 0; at < bytes.size(); at += 8) {
    const std::uint64_t word = word_of(kind, random.next());
    std::memcpy(&bytes[at], &word, sizeof word);
  }
}

}  // namespace ferry::harness
