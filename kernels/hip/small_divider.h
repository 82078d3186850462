#pragma once

#include <cstdint>

#include "ferry/device/hip.h"

namespace ferry::hip {

/// Divides numbers within a tile by one multiply, where `device::Divider` takes five steps. Exact
/// while dividend times divisor is under 2^31. The default divides by 1.
class SmallDivider {
 public:
  struct Result {
    std::uint32_t quotient;
    std::uint32_t remainder;
  };

  constexpr SmallDivider() = default;
  constexpr explicit SmallDivider(std::int64_t divisor)
      : divisor_(static_cast<std::uint32_t>(divisor)), reciprocal_((kOne - 1) / divisor_ + 1) {}

  __host__ __device__ std::uint32_t divisor() const { return divisor_; }

  __host__ __device__ Result divide(std::uint32_t dividend) const {
    const auto whole = static_cast<std::uint32_t>(std::uint64_t{2 * dividend} * reciprocal_ >> 32);
    return {whole, dividend - whole * divisor_};
  }

 private:
  static constexpr std::uint32_t kOne = 1U << 31;

  std::uint32_t divisor_ = 1;
  std::uint32_t reciprocal_ = kOne;
};

}  // namespace ferry::hip
