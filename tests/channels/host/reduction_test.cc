// What the built-in operators compute, and that shared reductions lose nothing.

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "kernels/host/operators.h"
#include "tests/channels/host/draw.h"
#include "tests/channels/host/rig.h"

namespace ferry::host::test {
namespace {

template <class T>
T combined(Operator op, T to, T from) {
  if (op == Operator::min) return from < to ? from : to;
  if (op == Operator::max) return to < from ? from : to;
  if constexpr (std::is_integral_v<T>) {
    const auto a = std::uint64_t{std::bit_cast<std::make_unsigned_t<T>>(to)};
    const auto b = std::uint64_t{std::bit_cast<std::make_unsigned_t<T>>(from)};
    const std::array results{a + b, a * b, a, a, a & b, a | b, a ^ b};
    return static_cast<T>(results[static_cast<std::size_t>(op)]);
  } else {
    return op == Operator::sum ? to + from : to * from;
  }
}

/// Enough values for the vector loop and its tail.
template <class T>
testing::AssertionResult operator_agrees(Random& random, Operator op,
                                         T (*reference)(Operator, T, T)) {
  constexpr std::int64_t kCount = 1003;
  constexpr std::int64_t kSize = sizeof(T);
  Rig rig(random);
  const Nest nest{
      rig.add({0, kCount * kSize}), rig.add({0, kCount * kSize}), kSize, {{kCount, kSize, kSize}}};
  // Which of two NaNs a sum keeps is not defined, so only the source has any.
  if constexpr (!std::is_integral_v<T>) {
    for (std::byte& byte : rig.bytes(nest.to)) byte &= std::byte{0xef};  // An exponent bit.
  }
  const ReductionTable table{
      .to_size = kSize, .from_size = kSize, .built_in = op, .scalar = kScalarOf<T>};
  return rig.channel_agrees({.shape = Pairs{.nests = {nest}},
                             .reduction = std::make_shared<ReductionTable>(table),
                             .shared = random.one_in(3)},
                            [=](std::byte* to, const std::byte* from) {
                              const T value =
                                  reference(op, detail::load<T>(to), detail::load<T>(from));
                              std::memcpy(to, &value, sizeof value);
                            });
}

template <class T>
void expect_operators_agree(int operators) {
  for (int op = 0; op < operators; ++op) {
    SCOPED_TRACE(testing::Message() << name_of(kScalarOf<T>) << ", operator " << op);
    on_every_target(3, [=](Random& random) {
      return operator_agrees<T>(random, static_cast<Operator>(op), combined<T>);
    });
  }
}

TEST(Operators, OnIntegersAndFloats) {
  expect_operators_agree<std::int8_t>(7);
  expect_operators_agree<std::uint8_t>(7);
  expect_operators_agree<std::int16_t>(7);
  expect_operators_agree<std::uint16_t>(7);
  expect_operators_agree<std::int32_t>(7);
  expect_operators_agree<std::uint32_t>(7);
  expect_operators_agree<std::int64_t>(7);
  expect_operators_agree<std::uint64_t>(7);
  expect_operators_agree<float>(4);
  expect_operators_agree<double>(4);
}

/// Checks every number of a 16-bit format, and the floats at and beside every midpoint.
template <class T>
void expect_exact_conversions(int fraction_bits, int bias) {
  const auto infinity = static_cast<std::uint16_t>(0x7fff >> fraction_bits << fraction_bits);
  const auto value_of = [=](int bits) {
    const int exponent = bits >> fraction_bits;
    const int digits =
        (bits & ((1 << fraction_bits) - 1)) + (exponent > 0 ? 1 << fraction_bits : 0);
    return std::ldexp(digits, std::max(exponent, 1) - bias - fraction_bits);
  };
  const auto bits_of = [](float value) {
    T narrowed{};
    narrow(value, narrowed);
    return narrowed.bits;
  };
  for (std::uint16_t bits = 0; bits < infinity; ++bits) {
    ASSERT_EQ(widen(T{bits}), value_of(bits));
    ASSERT_EQ(bits_of(-widen(T{bits})), bits | 0x8000);
    const auto middle = static_cast<float>((value_of(bits) + value_of(bits + 1)) / 2);
    ASSERT_EQ(bits_of(std::nextafter(middle, 0.0F)), bits);
    ASSERT_EQ(bits_of(middle), bits + bits % 2);
    ASSERT_EQ(bits_of(std::nextafter(middle, INFINITY)), bits + 1);
  }
  EXPECT_EQ(widen(T{infinity}), INFINITY);
  EXPECT_EQ(bits_of(INFINITY), infinity);
  EXPECT_TRUE(std::isnan(widen(T{bits_of(NAN)})));

  on_every_target(3, [](Random& random) {
    return operator_agrees<T>(random, Operator::sum, [](Operator, T to, T from) {
      narrow(widen(to) + widen(from), to);
      return to;
    });
  });
}

TEST(Operators, HalfRoundsToNearestEven) { expect_exact_conversions<Half>(10, 15); }
TEST(Operators, Bfloat16RoundsToNearestEven) { expect_exact_conversions<Bfloat16>(7, 127); }

TEST(SharedReductions, AllCountWhateverTheSizeAndAlignment) {
  constexpr std::int64_t kTasks = 200;
  constexpr std::int64_t kValues = 500;
  on_every_target(6, [](Random& random) {
    Rig rig(random);
    const Operation operation = draw_reduction(random);
    const std::int64_t stride = operation.to_size + random.between(0, 1);
    Nest nest{rig.add({0, operation.from_size}),
              rig.add({0, kValues * stride}),
              operation.to_size,
              {{kValues, 0, stride}}};
    const Step one{
        .shape = Pairs{.nests = {nest}}, .reduction = operation.reduction, .shared = true};
    nest.axes.insert(nest.axes.begin(), {kTasks, 0, 0});
    return rig.agrees({.shape = Pairs{.nests = {nest}}}, operation.combine, [&](Task& /*all*/) {
      IdleWorkers workers(4, false);
      const auto channel = test_channel(workers);
      std::vector<Task> tasks(kTasks, rig.task(one));
      for (Task& task : tasks) channel->accept(std::array{&task}, false);
      finish(*channel, kTasks, 4);
    });
  });
}

}  // namespace
}  // namespace ferry::host::test
