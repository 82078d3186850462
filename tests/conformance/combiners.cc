#include "tests/conformance/combiners.h"

#include <bit>
#include <cmath>
#include <cstring>

namespace ferry::conformance {
namespace {

template <class To, class From, class Apply>
Combiner combiner(Reduction reduction, Apply apply) {
  return {std::move(reduction),
          sizeof(To),
          sizeof(From),
          [apply](std::byte* to, const std::byte* from) {
            To value;
            From operand;
            std::memcpy(&value, to, sizeof value);
            std::memcpy(&operand, from, sizeof operand);
            apply(value, operand);
            std::memcpy(to, &value, sizeof value);
          },
          {}};
}

template <class T>
Combiner integer(Random& random) {
  const auto op = static_cast<Operator>(random.below(7));
  return combiner<T, T>(Reduction(op, kScalarOf<T>), [op](T& to, T from) {
    const auto a = static_cast<std::uint64_t>(+to);
    const auto b = static_cast<std::uint64_t>(+from);
    const std::array results{a + b, a * b, from < to ? b : a, from > to ? b : a, a & b,
                             a | b, a ^ b};
    to = static_cast<T>(results.at(static_cast<std::size_t>(op)));
  });
}

template <class T>
Combiner floating(Random& random) {
  const auto op = static_cast<Operator>(random.below(4));
  Combiner made = combiner<T, T>(Reduction(op, kScalarOf<T>), [op](T& to, T from) {
    to = std::array{to + from, to * from, std::min(to, from), std::max(to, from)}.at(
        static_cast<std::size_t>(op));
  });
  made.draw = [op](std::byte* bytes, Random& draws) {
    const auto value =
        static_cast<T>(op == Operator::product ? draws.pick({1, -1}) : draws.between(-9, 9));
    std::memcpy(bytes, &value, sizeof value);
  };
  return made;
}

/// A 16-bit floating type with `Mantissa` bits, for whole numbers that it holds exactly.
template <class T, int Mantissa>
Combiner short_sum() {
  constexpr int kBias = (1 << (14 - Mantissa)) - 1;
  constexpr int kOne = 1 << Mantissa;
  const auto decode = [](std::uint16_t bits) {
    const int exponent = (bits & 0x7fff) >> Mantissa;
    const double size = std::ldexp(kOne + bits % kOne, exponent - kBias - Mantissa);
    return exponent == 0 ? 0 : bits >> 15 != 0 ? -size : size;
  };
  const auto encode = [](double value) {
    if (value == 0) return std::uint16_t{0};
    const int exponent = std::ilogb(value);
    const auto fraction = static_cast<int>(std::ldexp(std::abs(value), Mantissa - exponent)) - kOne;
    return static_cast<std::uint16_t>((value < 0 ? 0x8000 : 0) + (exponent + kBias) * kOne +
                                      fraction);
  };
  Combiner made = combiner<std::uint16_t, std::uint16_t>(
      sum<T>(),
      [=](std::uint16_t& to, std::uint16_t from) { to = encode(decode(to) + decode(from)); });
  made.draw = [=](std::byte* bytes, Random& draws) {
    const std::uint16_t bits = encode(static_cast<double>(draws.between(-1, 1)));
    std::memcpy(bytes, &bits, sizeof bits);
  };
  return made;
}

template <class Op>
Combiner of_user(Reduction reduction) {
  return combiner<typename Op::To, typename Op::From>(std::move(reduction), Op::apply);
}

}  // namespace

std::vector<Combiner> user_combiners(Reduction moments, Reduction saturating_sum) {
  return {of_user<Moments>(std::move(moments)), of_user<SaturatingSum>(std::move(saturating_sum))};
}

std::vector<Combiner> host_combiners() {
  return user_combiners(host_reduction<Moments>("moments"),
                        host_reduction<SaturatingSum>("saturating sum"));
}

Combiner draw_combiner(Random& random, std::span<const Combiner> users) {
  switch (random.below(16)) {
    case 0: return integer<std::int8_t>(random);
    case 1: return integer<std::uint8_t>(random);
    case 2: return integer<std::int16_t>(random);
    case 3: return integer<std::uint16_t>(random);
    case 4: return integer<std::int32_t>(random);
    case 5: return integer<std::uint32_t>(random);
    case 6: return integer<std::int64_t>(random);
    case 7: return integer<std::uint64_t>(random);
    case 8: return short_sum<Half, 10>();
    case 9: return short_sum<Bfloat16, 7>();
    case 10:
    case 11: return users.empty() ? floating<float>(random) : users[random.below(users.size())];
    case 12:
    case 13: return floating<float>(random);
    default: return floating<double>(random);
  }
}

}  // namespace ferry::conformance
