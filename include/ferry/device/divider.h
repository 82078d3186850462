#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#include "ferry/reduction.h"

namespace ferry::device {

/// Divides by a run-time constant with a multiply-high and shifts, since GPUs have no divide
/// instruction. Exact for every dividend. Make it on the host and pass it to a kernel by value.
/// The method is Granlund and Montgomery's. The default divides by 1.
template <class Word>
class Divider {
  static_assert(std::is_same_v<Word, std::uint32_t> || std::is_same_v<Word, std::uint64_t>);

 public:
  struct Result {
    Word quotient;
    Word remainder;
  };

  constexpr Divider() = default;
  /// `divisor` is at least 1.
  constexpr explicit Divider(Word divisor) : divisor_(divisor) {
    const auto bits = static_cast<int>(std::bit_width(static_cast<Word>(divisor - 1)));
    multiplier_ = static_cast<Word>((((Wide{1} << bits) - divisor) << kBits) / divisor + 1);
    first_shift_ = bits == 0 ? 0 : 1;
    second_shift_ = static_cast<std::uint16_t>(bits - first_shift_);
  }

  FERRY_HOST_DEVICE constexpr Word divisor() const { return divisor_; }

  FERRY_HOST_DEVICE constexpr Word quotient(Word dividend) const {
    const auto high = static_cast<Word>((Wide{dividend} * multiplier_) >> kBits);
    return (high + ((dividend - high) >> first_shift_)) >> second_shift_;
  }

  FERRY_HOST_DEVICE constexpr Result divide(Word dividend) const {
    const Word whole = quotient(dividend);
    return {whole, dividend - whole * divisor_};
  }

 private:
  using Wide = std::conditional_t<sizeof(Word) == 4, std::uint64_t, __uint128_t>;
  static constexpr int kBits = 8 * sizeof(Word);

  Word divisor_ = 1;
  Word multiplier_ = 1;
  std::uint16_t first_shift_ = 0;
  std::uint16_t second_shift_ = 0;
};

}  // namespace ferry::device
