#pragma once

#include <cstdint>

#include "ferry/detail/arithmetic.h"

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
using detail::round_up;
template <class Integer>
constexpr Integer magnitude(Integer value) {
  return value < 0 ? -value : value;
}

}  // namespace ferry::runtime
