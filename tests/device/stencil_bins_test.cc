// Stencils and binned gathers, which only large or dense steps of the random tests would reach.

#include <gtest/gtest.h>

#include <cstring>
#include <functional>
#include <memory>
#include <random>

#include "kernels/hip/walk/tuning.h"
#include "tests/device/walk_case.h"

namespace ferry::testing {
namespace {

class LargeStep : public ::testing::Test {
 protected:
  void SetUp() override {
    if (device_count() == 0) GTEST_SKIP() << "no GPU";
  }

  std::int64_t below(std::int64_t limit) { return static_cast<std::int64_t>(random_() % limit); }

  Bytes noise(std::int64_t size) {
    Bytes bytes(size);
    for (std::byte& byte : bytes) byte = static_cast<std::byte>(random_());
    return bytes;
  }

  /// Boxes of some rows, with gaps between them, in an array that ends with the last of them.
  WalkCase close_boxes(std::int64_t element, bool fills, std::int64_t rows = 2) {
    auto list = std::make_shared<BoxList>(BoxList{.rank = 2, .starts = {0}, .reach = {0, rows}});
    for (const std::int64_t longest = 2 + below(40); list->reach[0] * element < 12000;) {
      const std::int64_t lo = list->reach[0] + below(longest);
      const std::int64_t length = 1 + below(longest);
      list->words.insert(list->words.end(), {lo, 0, length, rows});
      list->starts.push_back(list->starts.back() + rows * length);
      list->reach[0] = lo + length;
    }
    const std::int64_t first = below(2) * below(50);
    const Points points{list->starts.back() - first - below(2) * below(50), list, first, {0, 1}};
    const std::int64_t pitch = list->reach[0] * element;
    const std::int64_t field = rows * pitch + element * below(5);
    const Walk walk{0, {element, pitch}};
    Nest nest{{kSource, fills ? 0 : element * below(40)},
              {kDestination, element * below(40)},
              element,
              {{2, fills ? 0 : field, field}},
              fills ? Walk{0, {0, 0}} : walk,
              walk};
    WalkCase test{.slots = {noise(fills ? element : nest.from.offset + field + rows * pitch),
                            noise(nest.to.offset + field + rows * pitch)}};
    test.step.shape = Pairs{points, {nest}};
    if (fills) test.step.shape = Fill{points, {nest}, element};
    return test;
  }

  /// A gather of two fields, each of `kTargetBytes`, with a few bad indices.
  WalkCase gather_of(std::int64_t element, const std::function<std::int64_t(std::int64_t)>& index) {
    const Patch patch{Box::of({kTargetBytes / element}), {kSource}, {element}};
    Indirect gather{.points = {kPoints}, .counts_bad = true, .reads_zeros = element % 4 == 0};
    gather.nest.element = gather.nest.to_walk.per_point = element;
    gather.nest.axes.push_back({2, kTargetBytes, kPoints * element});
    gather.nest.to = {kDestination};
    Lookup& lookup = gather.gather.emplace();
    lookup.index = {kGatherIndices};
    lookup.scalar = Scalar::int32;
    lookup.walk.per_point = 4;
    lookup.target = std::make_shared<Target>(Target{1, {patch}});
    WalkCase test{
        .slots = {noise(2 * kTargetBytes), noise(2 * kPoints * element), Bytes(4 * kPoints)}};
    for (std::int64_t point = 0; point < kPoints; ++point) {
      const auto value = static_cast<std::int32_t>(below(500) == 0 ? -1 : index(point));
      std::memcpy(&test.slots[kGatherIndices][4 * point], &value, sizeof value);
    }
    test.step.shape = gather;
    return test;
  }

  static constexpr std::int64_t kTargetBytes = 320000;
  static constexpr std::int64_t kPoints = hip::walk::kTuning.least_binned_points + 1001;

  std::mt19937_64 random_{1};
};

TEST_F(LargeStep, StencilWritesNoGap) {
  for (const std::int64_t element : {4, 8, 12, 16, 40}) {
    for (int time = 0; time < 8; ++time) {
      SCOPED_TRACE(::testing::Message() << element << " bytes, time " << time);
      TestLauncher launcher({});
      expect_reference_result(close_boxes(element, time % 2 == 0), launcher);
      EXPECT_EQ(launcher.launches(), 1);
    }
  }
}

TEST_F(LargeStep, TallBoxesGetTheirStencilAtTheSecondUse) {
  const WalkCase test = close_boxes(8, true, hip::walk::kTuning.eagerly_drawn_rows + 1);
  TestLauncher launcher({});
  for (const std::size_t tables : {1, 2, 2}) {
    expect_reference_result(test, launcher);
    EXPECT_EQ(launcher.uploads(), tables);
  }
}

TEST_F(LargeStep, BinsTakeAnyOrderOfIndices) {
  for (const std::int64_t element : {1, 2, 4, 8}) {
    const std::int64_t length = kTargetBytes / element;
    // Stretches of random, sorted and half equal indices.
    const auto index = [&](std::int64_t point) {
      const std::int64_t stretch = point / 10000 % 3;
      if (stretch == 1) return point % length;
      return stretch == 2 && point % 2 == 0 ? length - 1 : below(length);
    };
    SCOPED_TRACE(::testing::Message() << element << " bytes");
    TestLauncher launcher({.l2_bytes = 64 << 10});
    expect_reference_result(gather_of(element, index), launcher);
    EXPECT_EQ(launcher.launches(), 5);
  }
}

}  // namespace
}  // namespace ferry::testing
