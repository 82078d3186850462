#include "tests/conformance/region.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "ferry/driver.h"

namespace ferry::conformance {

Region::Region(Engine& engine, Memory memory, std::size_t size, Random& random)
    : before(size), engine_(engine), memory_(memory) {
  for (std::size_t at = 0; at < size; at += 8) {
    const std::uint64_t bits = random.bits();
    std::memcpy(&before[at], &bits, std::min<std::size_t>(8, size - at));
  }
  const bool flush_with_end = !random.one_in(3);
  if (memory != Engine::host()) {
    buffer_ = engine.allocate<std::byte>(memory, column_major(size));
    bytes_ = buffer_.data();
    return;
  }
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t inner = (size + page - 1) / page * page;
  void* mapped = mmap(nullptr, inner + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  mapping_.reset(static_cast<std::byte*>(mapped),
                 [length = inner + 2 * page](std::byte* start) { munmap(start, length); });
  mprotect(mapping_.get() + page, inner, PROT_READ | PROT_WRITE);
  bytes_ = mapping_.get() + page + (flush_with_end ? inner - size : 0);
}

View Region::view(Layout layout, std::int64_t offset) const {
  return mapping_ ? ferry::view(bytes_ + offset, std::move(layout))
                  : buffer_.view(std::move(layout), offset);
}

void Region::copy(void* to, const void* from) const {
  if (before.empty()) return;
  if (engine_.memories()[memory_.id].kind == MemoryKind::device) {
    engine_.extension<Driver>(memory_)->copy(to, from, before.size());
  } else {
    std::memcpy(to, from, before.size());
  }
}

void Region::upload() {
  copy(bytes_, before.data());
  after = before;
}

std::string Region::compare() const {
  std::vector<std::byte> real(after.size());
  copy(real.data(), bytes_);
  if (real == after) return {};
  const auto first =
      static_cast<std::size_t>(std::ranges::mismatch(real, after).in1 - real.begin());
  std::size_t count = 0;
  for (std::size_t at = first; at < real.size(); ++at) count += real[at] != after[at] ? 1 : 0;
  const auto number = [&](const std::vector<std::byte>& bytes) {
    return std::to_string(std::to_integer<int>(bytes[first]));
  };
  return std::to_string(count) + " of " + std::to_string(real.size()) + " bytes in " +
         engine_.memories()[memory_.id].name + " are wrong; byte " + std::to_string(first) +
         " was " + number(before) + ", is " + number(real) + " and should be " + number(after);
}

}  // namespace ferry::conformance
