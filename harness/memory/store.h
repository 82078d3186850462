#pragma once

#include <cstdint>

#include "ferry/buffer.h"
#include "harness/bench/machine.h"
#include "harness/check/region.h"

namespace ferry::harness {

/// An allocation: as a buffer for Ferry's transfers, and with a way to its bytes that avoids them.
class Store : public Backdoor {
 public:
  const Buffer& buffer() const { return buffer_; }

 protected:
  Buffer buffer_;
};

/// In the memory of this process or of one of its devices.
class LocalStore final : public Store {
 public:
  LocalStore(const Machine& machine, Place place, std::int64_t size);

  void read(std::int64_t offset, std::span<std::byte> bytes) override;
  void write(std::int64_t offset, std::span<const std::byte> bytes) override;

 private:
  void copy(void* to, const void* from, std::size_t size) const;

  Driver* driver_;
};

}  // namespace ferry::harness
