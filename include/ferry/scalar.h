#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace ferry {

/// The bits of an IEEE 754 half-precision number.
struct Half {
  std::uint16_t bits;
};
/// The bits of a bfloat16 number.
struct Bfloat16 {
  std::uint16_t bits;
};

/// The kind of number that a view holds. Copies ignore it; indices and reductions need it.
enum class Scalar : std::uint8_t {
  unknown,
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  half,
  bfloat16,
  float32,
  float64,
};

/// In bytes; 0 for `unknown`.
constexpr std::int64_t size_of(Scalar scalar) {
  constexpr std::array kSizes{0, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8};
  return kSizes[static_cast<std::size_t>(scalar)];
}

/// As the enumerator is spelt.
constexpr std::string_view name_of(Scalar scalar) {
  constexpr std::array kNames{"unknown",  "int8",    "uint8",  "int16",  "uint16",
                              "int32",    "uint32",  "int64",  "uint64", "half",
                              "bfloat16", "float32", "float64"};
  return kNames[static_cast<std::size_t>(scalar)];
}

/// The scalar of a number type, or of an array of numbers. For any other type it is `unknown`.
template <class T>
inline constexpr Scalar kScalarOf = [] {
  if constexpr (std::is_const_v<T> || std::is_array_v<T>) {
    return kScalarOf<std::remove_const_t<std::remove_extent_t<T>>>;
  } else if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    if (sizeof(T) > 8) return Scalar::unknown;
    constexpr int kWidth = sizeof(T) == 8 ? 3 : sizeof(T) / 2;
    return static_cast<Scalar>(1 + 2 * kWidth + (std::is_unsigned_v<T> ? 1 : 0));
  } else {
    return std::is_same_v<T, double>     ? Scalar::float64
           : std::is_same_v<T, float>    ? Scalar::float32
           : std::is_same_v<T, Half>     ? Scalar::half
           : std::is_same_v<T, Bfloat16> ? Scalar::bfloat16
                                         : Scalar::unknown;
  }
}();
template <class T, std::size_t Count>
inline constexpr Scalar kScalarOf<std::array<T, Count>> = kScalarOf<T>;

}  // namespace ferry
