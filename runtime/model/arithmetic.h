#pragma once

#include <cstdint>

namespace ferry::runtime {

/// Holds the product of any two 64-bit integers.
__extension__ using Wide = __int128;

/// For a positive `divisor`.
template <class Integer>
constexpr Integer floor_div(Integer value, Integer divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}
template <class Integer>
constexpr Integer ceil_div(Integer value, Integer divisor) {
  return -floor_div<Integer>(-value, divisor);
}
constexpr std::int64_t round_up(std::int64_t value, std::int64_t multiple) {
  return ceil_div(value, multiple) * multiple;
}
template <class Integer>
constexpr Integer magnitude(Integer value) {
  return value < 0 ? -value : value;
}

}  // namespace ferry::runtime
