#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "ferry/driver.h"
#include "harness/check/pattern.h"
#include "harness/support/team.h"

namespace ferry::harness {

struct Difference {
  std::int64_t count = 0;
  std::int64_t first = 0;  ///< The offset of the first byte that differs.
  std::byte expected{};
  std::byte found{};
};

/// Bytes in any memory, written and read on all cores and with none of Ferry's transfers.
class Region {
 public:
  /// In host memory.
  Region(std::span<std::byte> bytes, Team& team) : bytes_(bytes), team_(team) {}
  /// In a device's memory, which `driver` copies through the host's bytes `bounce`.
  Region(std::span<std::byte> bytes, Team& team, Driver& driver, std::span<std::byte> bounce)
      : bytes_(bytes), team_(team), driver_(&driver), bounce_(bounce) {}

  void paint(const Pattern& pattern) const;
  /// `image` is at least as long as the region.
  void assign(std::span<const std::byte> image) const;
  std::optional<Difference> compare(std::span<const std::byte> image) const;

 private:
  enum class Access : std::uint8_t { read, write };
  using Visit = std::function<void(std::span<std::byte> part, std::int64_t offset)>;

  /// Calls `visit` from several threads, on parts in host memory that stand for the region's.
  void for_each_part(Access access, const Visit& visit) const;

  std::span<std::byte> bytes_;
  Team& team_;
  Driver* driver_ = nullptr;
  std::span<std::byte> bounce_;
};

}  // namespace ferry::harness
