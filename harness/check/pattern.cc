#include "harness/check/pattern.h"

#include <bit>
#include <cstring>

#include "harness/support/random.h"

namespace ferry::harness {

void Pattern::paint(std::span<std::byte> bytes, std::int64_t offset) const {
  Random random(Random(seed).next());
  random.skip(offset / 8);
  const bool numbers = summands;
  for (std::size_t at = 0; at < bytes.size(); at += 8) {
    std::uint64_t word = random.next();
    if (numbers) word = std::bit_cast<std::uint64_t>(1.0 + static_cast<int>(word % 4096));
    std::memcpy(&bytes[at], &word, sizeof word);
  }
}

}  // namespace ferry::harness
