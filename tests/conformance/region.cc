#include "tests/conformance/region.h"

#include <algorithm>
#include <cstring>

namespace ferry::conformance {

Region::Region(const Place& place, std::size_t size, Random& random)
    : before(size), place_(place.name), allocation_(place.allocate(size, random)) {
  for (std::size_t at = 0; at < size; at += 8) {
    const std::uint64_t bits = random.bits();
    std::memcpy(&before[at], &bits, std::min<std::size_t>(8, size - at));
  }
}

View Region::view(Layout layout, std::int64_t offset) const {
  const Buffer& buffer = allocation_.buffer;
  return allocation_.by_pointer ? ferry::view(buffer.data() + offset, std::move(layout))
                                : buffer.view(std::move(layout), offset);
}

void Region::upload() const {
  if (!before.empty()) allocation_.write(before);
}

bool Region::is_on_host_apart_from(const View& view) const {
  const Buffer& buffer = allocation_.buffer;
  return buffer.memory() == Engine::host() &&
         std::ranges::none_of(view.bases(), [&](const Base& base) {
           return std::less_equal()(buffer.data(), base.address) &&
                  std::less_equal()(base.address, buffer.data() + buffer.size());
         });
}

void Region::spoil() const {
  std::ranges::transform(before, allocation_.buffer.data(), [](std::byte byte) { return ~byte; });
}

std::string Region::compare(const std::vector<std::byte>& expected) const {
  if (expected.empty()) return {};
  std::vector<std::byte> real(expected.size());
  allocation_.read(real);
  if (std::memcmp(real.data(), expected.data(), real.size()) == 0) return {};
  const auto first =
      static_cast<std::size_t>(std::ranges::mismatch(real, expected).in1 - real.begin());
  std::size_t count = 0;
  for (std::size_t at = first; at < real.size(); ++at) count += real[at] != expected[at] ? 1 : 0;
  const auto number = [&](const std::vector<std::byte>& bytes) {
    return std::to_string(std::to_integer<int>(bytes[first]));
  };
  return std::to_string(count) + " of " + std::to_string(real.size()) + " bytes in " + place_ +
         " are wrong; byte " + std::to_string(first) + " was " + number(before) + ", is " +
         number(real) + " and should be " + number(expected) + ". ";
}

}  // namespace ferry::conformance
