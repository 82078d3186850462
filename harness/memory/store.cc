#include "harness/memory/store.h"

#include <cstring>

namespace ferry::harness {

LocalStore::LocalStore(const Machine& machine, Place place, std::int64_t size)
    : driver_(on_device(place) ? &machine.driver(place) : nullptr) {
  buffer_ = machine.engine().allocate<std::byte>(machine.memory(place), row_major(size));
}

void LocalStore::read(std::int64_t offset, std::span<std::byte> bytes) {
  copy(bytes.data(), buffer_.data() + offset, bytes.size());
}

void LocalStore::write(std::int64_t offset, std::span<const std::byte> bytes) {
  copy(buffer_.data() + offset, bytes.data(), bytes.size());
}

void LocalStore::copy(void* to, const void* from, std::size_t size) const {
  if (driver_ != nullptr) return driver_->copy(to, from, size);
  std::memcpy(to, from, size);
}

}  // namespace ferry::harness
