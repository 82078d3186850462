#include "harness/check/region.h"

#include <algorithm>
#include <cstring>
#include <mutex>

namespace ferry::harness {

void Region::paint(const Pattern& pattern) const {
  for_each_part(Access::write, [&](std::span<std::byte> part, std::int64_t offset) {
    pattern.paint(part, offset);
  });
}

void Region::assign(std::span<const std::byte> image) const {
  for_each_part(Access::write, [&](std::span<std::byte> part, std::int64_t offset) {
    std::memcpy(part.data(), &image[offset], part.size());
  });
}

std::optional<Difference> Region::compare(std::span<const std::byte> image) const {
  std::mutex mutex;
  std::optional<Difference> earliest;
  std::int64_t count = 0;
  for_each_part(Access::read, [&](std::span<std::byte> part, std::int64_t offset) {
    const std::byte* expected = &image[offset];
    if (std::memcmp(part.data(), expected, part.size()) == 0) return;
    const std::lock_guard lock(mutex);
    for (std::int64_t i = 0; i < std::ssize(part); ++i) {
      if (part[i] == expected[i]) continue;
      ++count;
      if (earliest && earliest->first < offset + i) continue;
      earliest = {.first = offset + i, .expected = expected[i], .found = part[i]};
    }
  });
  if (earliest) earliest->count = count;
  return earliest;
}

void Region::for_each_part(Access access, const Visit& visit) const {
  constexpr std::int64_t kPartBytes = std::int64_t{512} << 10;
  for (std::int64_t done = 0; done < size_;) {
    const std::span<std::byte> window = window_.first(std::min(std::ssize(window_), size_ - done));
    if (backdoor_ != nullptr && access == Access::read) backdoor_->read(done, window);
    team_.share(std::ssize(window), kPartBytes, [&](std::int64_t begin, std::int64_t end) {
      visit(window.subspan(begin, end - begin), done + begin);
    });
    if (backdoor_ != nullptr && access == Access::write) backdoor_->write(done, window);
    done += std::ssize(window);
  }
}

}  // namespace ferry::harness
