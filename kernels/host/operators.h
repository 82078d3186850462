#pragma once

// The built-in reductions, in the form of a user's `Op`. They are free of branches, so that loops
// over them vectorise.

#include <bit>
#include <cstdint>
#include <type_traits>

#include "ferry/reduction.h"

namespace ferry::host {

inline float widen(Bfloat16 value) { return std::bit_cast<float>(std::uint32_t{value.bits} << 16); }

inline float widen(Half value) {
  const std::uint32_t sign = (value.bits & 0x8000U) << 16;
  const std::uint32_t magnitude = value.bits & 0x7fffU;
  // Half's exponent bias is 15 and float's 127; all ones must stay all ones.
  const std::uint32_t normal = (magnitude << 13) + ((magnitude >= 0x7c00U ? 224U : 112U) << 23);
  const auto tiny = std::bit_cast<std::uint32_t>(
      static_cast<float>(static_cast<std::int32_t>(magnitude)) * 0x1p-24F);
  const std::uint32_t is_tiny = magnitude < 0x400U ? ~0U : 0U;
  return std::bit_cast<float>(sign | (tiny & is_tiny) | (normal & ~is_tiny));
}

/// Drops the low `Bits` bits, rounding to nearest even.
template <int Bits>
std::uint32_t round_off(std::uint32_t word) {
  return (word + (1U << (Bits - 1)) - 1 + ((word >> Bits) & 1U)) >> Bits;
}

inline void narrow(float value, Bfloat16& to) {
  const auto word = std::bit_cast<std::uint32_t>(value);
  const bool is_nan = (word & 0x7fffffffU) > 0x7f800000U;
  to.bits = static_cast<std::uint16_t>(is_nan ? (word >> 16) | 0x40U : round_off<16>(word));
}

inline void narrow(float value, Half& to) {
  const auto word = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = word & 0x7fffffffU;
  // Floats just above 0.5 are 2^-24 apart, as subnormal halves are, so the addition rounds.
  const std::uint32_t tiny = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) -
                             std::bit_cast<std::uint32_t>(0.5F);
  const std::uint32_t rounded = round_off<13>(magnitude - (112U << 23));
  const std::uint32_t finite = rounded < 0x7c00U ? rounded : 0x7c00U;
  const std::uint32_t normal = magnitude > 0x7f800000U ? 0x7e00U : finite;
  const std::uint32_t is_tiny = magnitude < (113U << 23) ? ~0U : 0U;
  to.bits =
      static_cast<std::uint16_t>(((word >> 16) & 0x8000U) | (tiny & is_tiny) | (normal & ~is_tiny));
}

/// Integers must be unsigned, but for `min` and `max`.
template <Operator Op, class T>
struct BuiltIn {
  using To = T;
  using From = T;

  static void apply(T& to, const T& from) {
    if constexpr (std::is_class_v<T>) {
      narrow(widen(to) + widen(from), to);
    } else if constexpr (Op == Operator::sum) {
      to = static_cast<T>(to + from);
    } else if constexpr (Op == Operator::product) {
      // Without the unsigned factor, 16-bit operands would overflow as `int`.
      to = static_cast<T>(1U * to * from);
    } else if constexpr (Op == Operator::min) {
      to = from < to ? from : to;
    } else if constexpr (Op == Operator::max) {
      to = from > to ? from : to;
    } else if constexpr (Op == Operator::bit_and) {
      to &= from;
    } else if constexpr (Op == Operator::bit_or) {
      to |= from;
    } else {
      to ^= from;
    }
  }
};

namespace operators {

template <class T, class Visit>
auto visit_for(Operator op, Visit visit) {
  using Result = decltype(visit(BuiltIn<Operator::min, T>{}));
  using Wrapping = std::conditional_t<std::is_integral_v<T>, detail::Bits<sizeof(T)>, T>;
  if (op == Operator::sum) return visit(BuiltIn<Operator::sum, Wrapping>{});
  if (op == Operator::product) return visit(BuiltIn<Operator::product, Wrapping>{});
  if (op == Operator::min) return visit(BuiltIn<Operator::min, T>{});
  if (op == Operator::max) return visit(BuiltIn<Operator::max, T>{});
  if constexpr (std::is_integral_v<T>) {
    if (op == Operator::bit_and) return visit(BuiltIn<Operator::bit_and, Wrapping>{});
    if (op == Operator::bit_or) return visit(BuiltIn<Operator::bit_or, Wrapping>{});
    if (op == Operator::bit_xor) return visit(BuiltIn<Operator::bit_xor, Wrapping>{});
  }
  return Result{};
}

}  // namespace operators

/// `visit(BuiltIn<...>{})` for the operator and the scalar, or an empty result if there is none.
template <class Visit>
auto visit_built_in(Operator op, Scalar scalar, Visit visit) {
  using Result = decltype(visit(BuiltIn<Operator::sum, float>{}));
  using operators::visit_for;
  switch (scalar) {
    case Scalar::int8: return visit_for<std::int8_t>(op, visit);
    case Scalar::uint8: return visit_for<std::uint8_t>(op, visit);
    case Scalar::int16: return visit_for<std::int16_t>(op, visit);
    case Scalar::uint16: return visit_for<std::uint16_t>(op, visit);
    case Scalar::int32: return visit_for<std::int32_t>(op, visit);
    case Scalar::uint32: return visit_for<std::uint32_t>(op, visit);
    case Scalar::int64: return visit_for<std::int64_t>(op, visit);
    case Scalar::uint64: return visit_for<std::uint64_t>(op, visit);
    case Scalar::float32: return visit_for<float>(op, visit);
    case Scalar::float64: return visit_for<double>(op, visit);
    case Scalar::half:
      return op == Operator::sum ? visit(BuiltIn<Operator::sum, Half>{}) : Result{};
    case Scalar::bfloat16:
      return op == Operator::sum ? visit(BuiltIn<Operator::sum, Bfloat16>{}) : Result{};
    default: return Result{};
  }
}

}  // namespace ferry::host
