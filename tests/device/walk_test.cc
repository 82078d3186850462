// The sparse, indirect and reducing kernels against a plain reference, through hand-made steps.

#include <gtest/gtest.h>

#include <bit>
#include <cstring>
#include <limits>
#include <numeric>

#include "kernels/hip/kernels.h"
#include "tests/device/walk_case.h"

namespace ferry::testing {
namespace {

TestReduction some_built_in(std::uint64_t seed) {
  std::mt19937_64 random(seed * 31 + 7);
  const auto scalar = static_cast<Scalar>(1 + random() % 12);
  const int operators = scalar < Scalar::half ? 7 : scalar < Scalar::float32 ? 1 : 4;
  return built_in_reduction(static_cast<Operator>(random() % operators), scalar);
}

TEST(Walk, MovesBoxes) {
  expect_reference_results(400, [](std::uint64_t) { return Features{.boxes = true}; });
}

TEST(Walk, MovesThroughIndices) {
  expect_reference_results(
      600, [](std::uint64_t seed) { return Features{.boxes = seed % 4 == 0, .indirect = true}; });
}

TEST(Walk, ReducesEveryShape) {
  expect_reference_results(800, [](std::uint64_t seed) {
    return Features{seed % 4 == 0, seed % 3 == 0, some_built_in(seed)};
  });
}

class WalkOnDevice : public ::testing::Test {
 protected:
  void SetUp() override {
    if (device_count() == 0) GTEST_SKIP() << "no GPU";
  }

  template <class T>
  static Bytes bytes_of(const std::vector<T>& values) {
    const auto bytes = std::as_bytes(std::span(values));
    return {bytes.begin(), bytes.end()};
  }

  /// Reduces one list of values into another, and compares bits with `expected`.
  template <class T>
  void expect_reduction(Operator op, const std::vector<T>& to, const std::vector<T>& from,
                        const std::vector<T>& expected) {
    constexpr std::int64_t kSize = sizeof(T);
    const Nest nest{{kSource}, {kDestination}, kSize, {{std::ssize(to), kSize, kSize}}};
    for (const bool shared : {false, true}) {
      WalkCase test{.slots = {bytes_of(from), bytes_of(to)},
                    .reduction = built_in_reduction(op, kScalarOf<T>)};
      test.step = {.shape = Pairs{{}, {nest}}, .reduction = test.reduction.table, .shared = shared};
      test.reduction.apply = [next = expected.data()](std::byte* value, const std::byte*) mutable {
        std::memcpy(value, next++, kSize);
      };
      expect_reference_result(test, launcher_);
    }
  }

  /// A scatter of 4-byte values into a row of `length`.
  static WalkCase scatter_of(const std::vector<std::int32_t>& indices, std::int64_t length) {
    const Patch patch{Box::of({length}), {kDestination}, {4}};
    Indirect scatter;
    scatter.points.count = std::ssize(indices);
    scatter.nest.element = scatter.nest.from_walk.per_point = 4;
    Lookup& lookup = scatter.scatter.emplace();
    lookup.index = {kScatterIndices};
    lookup.scalar = Scalar::int32;
    lookup.walk.per_point = 4;
    lookup.target = std::make_shared<Target>(Target{1, {patch}});
    std::vector<std::int32_t> values(indices.size());
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<std::int32_t>(i + 1);
    WalkCase test;
    test.step.shape = scatter;
    test.step.repeats = true;
    test.slots = {bytes_of(values), Bytes(4 * length), {}, bytes_of(indices)};
    return test;
  }

  TestLauncher launcher_{{.multiprocessors = 2, .l2_bytes = 1 << 20}};
};

TEST_F(WalkOnDevice, FloatSumsKeepSubnormals) {
  constexpr float kTiny = std::numeric_limits<float>::denorm_min();
  constexpr float kNormal = std::numeric_limits<float>::min();
  expect_reduction<float>(Operator::sum, {kTiny, kTiny, 1.5F * kNormal, kTiny, -0.0F, 0x1p-127F},
                          {kTiny, 0, -kNormal, 1, -0.0F, 0x1p-104F},
                          {2 * kTiny, kTiny, kNormal / 2, 1, -0.0F, 0x1.000002p-104F});
}

TEST_F(WalkOnDevice, ShortSumsRoundToNearestEven) {
  // Ties down and up, subnormals, the largest subnormal's carry, overflow, and infinity.
  expect_reduction<Half>(Operator::sum,
                         {{0x6800}, {0x6801}, {0x0001}, {0x03ff}, {0x7bff}, {0xfc00}},
                         {{0x3c00}, {0x3c00}, {0x0002}, {0x0001}, {0x4c00}, {0x7bff}},
                         {{0x6800}, {0x6802}, {0x0003}, {0x0400}, {0x7c00}, {0xfc00}});
  expect_reduction<Bfloat16>(Operator::sum, {{0x4380}, {0x4381}, {0x0001}, {0x7f7f}},
                             {{0x3f80}, {0x3f80}, {0x0002}, {0x7f7f}},
                             {{0x4380}, {0x4382}, {0x0003}, {0x7f80}});
}

TEST_F(WalkOnDevice, MinimumAndMaximumKeepTheDestinationUnlessBeaten) {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  for (const Operator op : {Operator::min, Operator::max}) {
    expect_reduction<double>(op, {kNan, 1, 0.0, -0.0}, {1, kNan, -0.0, 0.0}, {kNan, 1, 0.0, -0.0});
  }
}

TEST_F(WalkOnDevice, TransposedReductionIsOneLaunch) {
  const Nest nest{{kSource}, {kDestination}, 4, {{200, 4 * 48, 4}, {48, 4, 4 * 200}}};
  WalkCase test = scatter_of(std::vector<std::int32_t>(200 * 48), 200 * 48);
  test.reduction = built_in_reduction(Operator::sum, Scalar::int32);
  test.step = {.shape = Transpose{{nest}}, .reduction = test.reduction.table};
  expect_reference_result(test, launcher_);
  EXPECT_EQ(launcher_.launches(), 1);
}

TEST_F(WalkOnDevice, LargeTransposedReductionsOfBytesGoThroughScratchInRounds) {
  // The source runs backwards, and the destination has gaps.
  const Nest nest{{kSource, 46}, {kDestination, 3}, 1, {{190, 47, 1}, {47, -1, 200}}};
  WalkCase test = scatter_of(std::vector<std::int32_t>(200 * 12), 200 * 12);
  test.reduction = built_in_reduction(Operator::sum, Scalar::uint8);
  test.step = {.shape = Transpose{{nest}}, .reduction = test.reduction.table};
  TestLauncher launcher({.l2_bytes = 1024});
  expect_reference_result(test, launcher);
  EXPECT_EQ(launcher.launches(), 2 * 3);
  EXPECT_EQ(launcher.scratch_bytes(), 16 * 190);
}

TEST_F(WalkOnDevice, SmallReducingNestsShareLaunches) {
  constexpr std::int64_t kNests = 40;
  constexpr std::int64_t kRoom = 1000;
  std::vector<std::int32_t> values(kNests * kRoom);
  std::iota(values.begin(), values.end(), 1);
  std::vector<std::int32_t> expected = values;
  Pairs pairs;
  for (std::int64_t number = 0; number < kNests; ++number) {
    // Rows of 20 values, of which a part takes the source's in reverse.
    const std::int64_t first = number * kRoom;
    const std::int64_t length = 2 + number % 17;
    const std::int64_t rows = 2 + number;
    pairs.nests.push_back({{kSource, 4 * (first + 19)},
                           {kDestination, 4 * first},
                           4,
                           {{length, -4, 4}, {rows, 80, 80}}});
    for (std::int64_t i = 0; i < length * rows; ++i) {
      const std::int64_t row = first + i / length * 20;
      expected[row + i % length] += values[row + 19 - i % length];
    }
  }
  for (const bool shared : {false, true}) {
    const DeviceBytes from(values);
    const DeviceBytes to(values);
    const std::array bases{from.data(), to.data()};
    const Step step{.shape = pairs,
                    .reduction = built_in_reduction(Operator::sum, Scalar::int32).table,
                    .shared = shared};
    hip::launch_reduction(launcher_, {.step = &step, .bases = bases.data()});
    check(hipDeviceSynchronize());
    EXPECT_EQ(to.read<std::int32_t>(), expected);
  }
  EXPECT_EQ(launcher_.launches(), 4);
}

TEST_F(WalkOnDevice, FewRepeatedIndicesNeedLittleScratch) {
  expect_reference_result(scatter_of({7, 999999, 7, 12, 999999, 7}, 1000000), launcher_);
  EXPECT_LT(launcher_.scratch_bytes(), 1024U);
}

TEST_F(WalkOnDevice, LastIndexWinsAcrossRounds) {
  std::vector<std::int32_t> indices((1 << 20) + 5000);
  std::mt19937 random(1);
  for (std::int32_t& index : indices) index = static_cast<std::int32_t>(random() % 9000 * 1000);
  expect_reference_result(scatter_of(indices, 10000000), launcher_);
  EXPECT_EQ(launcher_.launches(), 6);
}

TEST_F(WalkOnDevice, ScatterPastTheCacheTakesAnyOrderOfIndices) {
  constexpr std::int32_t kLength = 30001;
  for (const std::int64_t step : {1, 7919, kLength - 1, 0}) {
    std::vector<std::int32_t> indices(kLength);
    for (std::int32_t i = 0; i < kLength; ++i)
      indices[i] = static_cast<std::int32_t>(i * step % kLength);
    TestLauncher launcher({.l2_bytes = 64 << 10});
    expect_reference_result(scatter_of(indices, kLength), launcher);
  }
}

TEST_F(WalkOnDevice, PopularDestinationCountsEveryValue) {
  std::vector<std::int32_t> indices(20000);
  std::mt19937 random(1);
  for (std::int32_t& index : indices)
    index = random() % 4 == 0 ? 5 : static_cast<std::int32_t>(random() % 50000);
  WalkCase test = scatter_of(indices, 50000);
  test.reduction = built_in_reduction(Operator::sum, Scalar::int16);
  test.step.reduction = test.reduction.table;
  Nest& nest = std::get<Indirect>(test.step.shape).nest;
  nest.element = 2;
  // The second offset is misaligned, and so takes locks.
  for (const std::int64_t offset : {2, 1}) {
    nest.to.offset = offset;
    expect_reference_result(test, launcher_);
  }
}

TEST_F(WalkOnDevice, BoxListIsUploadedOnce) {
  WalkCase test;
  for (std::uint64_t seed = 0; !std::holds_alternative<Pairs>(test.step.shape) || seed == 0;
       ++seed) {
    test = random_case(seed, {.boxes = true});
  }
  for (int time = 0; time < 3; ++time) expect_reference_result(test, launcher_);
  EXPECT_EQ(launcher_.uploads(), 1U);
  EXPECT_EQ(launcher_.launches(), 3);
}

}  // namespace
}  // namespace ferry::testing
