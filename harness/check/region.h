#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "harness/check/pattern.h"
#include "harness/support/team.h"

namespace ferry::harness {

struct Difference {
  std::int64_t count = 0;
  std::int64_t first = 0;  ///< The offset of the first byte that differs.
  std::byte expected{};
  std::byte found{};
};

/// A way to bytes that the host cannot address, with none of Ferry's transfers.
class Backdoor {
 public:
  virtual ~Backdoor() = default;
  virtual void read(std::int64_t offset, std::span<std::byte> bytes) = 0;
  virtual void write(std::int64_t offset, std::span<const std::byte> bytes) = 0;
};

/// Bytes in any memory, written and read on all cores and with none of Ferry's transfers.
class Region {
 public:
  /// In host memory.
  Region(std::span<std::byte> bytes, Team& team)
      : size_(std::ssize(bytes)), window_(bytes), team_(team) {}
  /// Elsewhere. They pass through the host's bytes `bounce`.
  Region(Backdoor& backdoor, std::int64_t size, std::span<std::byte> bounce, Team& team)
      : size_(size), window_(bounce), team_(team), backdoor_(&backdoor) {}

  void paint(const Pattern& pattern) const;
  /// `image` is at least as long as the region.
  void assign(std::span<const std::byte> image) const;
  std::optional<Difference> compare(std::span<const std::byte> image) const;

 private:
  enum class Access : std::uint8_t { read, write };
  using Visit = std::function<void(std::span<std::byte> part, std::int64_t offset)>;

  /// Calls `visit` from several threads, on parts in host memory that stand for the region's.
  void for_each_part(Access access, const Visit& visit) const;

  std::int64_t size_;
  std::span<std::byte> window_;  ///< The region itself, or each part of it in turn.
  Team& team_;
  Backdoor* backdoor_ = nullptr;
};

}  // namespace ferry::harness
