// A copy that repeats a known shape skips most of the planner. It must behave like the first.

#include <gmock/gmock.h>

#include <numeric>
#include <random>
#include <vector>

#include "ferry/ferry.h"
#include "tests/runtime/manual_plugin.h"

namespace ferry {
namespace {

using testing::HasSubstr;

class Shortcut : public testing::Test {
 protected:
  static constexpr std::int64_t kSide = 12;

  Shortcut() { std::iota(source_.begin(), source_.end(), 1); }

  static EngineOptions options() {
    EngineOptions chosen;
    chosen.plugins.emplace();
    return chosen;
  }
  Status copy(const View& from, const View& to, const Box& box) {
    return engine_.copy({.from = from, .to = to, .domain = box}).wait();
  }

  Engine engine_{options()};
  std::vector<int> source_ = std::vector<int>(kSide * kSide);
  std::vector<int> target_ = std::vector<int>(kSide * kSide);
  View from_ = view(source_.data(), row_major(kSide, kSide));
  View to_ = view(target_.data(), row_major(kSide, kSide));
};

TEST_F(Shortcut, FollowsTheCornerAndTellsShapesAndLayoutsApart) {
  std::minstd_rand random(1);
  const auto below = [&](std::int64_t end) { return static_cast<std::int64_t>(random() % end); };
  for (int round = 0; round < 5000; ++round) {
    const Box box{{below(6), below(6)}, {1 + below(6), 1 + below(6)}};
    const bool turned = below(2) == 0;
    const bool flipped = below(2) == 0;
    const View from = turned ? from_.permute({1, 0}) : from_;
    const View to = flipped ? to_.flip(0) : to_;
    std::vector<int> expected(target_.size());
    for (std::int64_t i = box.lo[0]; i < box.lo[0] + box.extents[0]; ++i) {
      for (std::int64_t j = box.lo[1]; j < box.lo[1] + box.extents[1]; ++j) {
        expected[(flipped ? kSide - 1 - i : i) * kSide + j] =
            source_[turned ? j * kSide + i : i * kSide + j];
      }
    }
    std::ranges::fill(target_, 0);
    const Event done = below(2) == 0 ? engine_.copy({.from = from, .to = to, .domain = box})
                                     : engine_.copy({.from = from.crop(box), .to = to.crop(box)});
    ASSERT_TRUE(done.wait().ok());
    ASSERT_EQ(target_, expected) << "round " << round;
  }
}

TEST_F(Shortcut, ShapesThatComeBackArePlannedAtMostTwiceAndOutlastThoseThatDoNot) {
  Engine engine({.plugins = std::vector<std::string>{"libferry-test-plugin.so"}});
  const std::atomic<std::size_t>& quotes = engine.extension<test::Manual>()->quotes;
  const std::vector<char> source(20'000);
  std::vector<char> target(2);
  const auto plans_made = [&](std::int64_t first, std::int64_t end) {
    const std::size_t before = quotes;
    for (std::int64_t stride = first; stride < end; ++stride) {
      const View from = view(source.data(), Layout::strided(Box::of({2}), 1, {stride}));
      engine.copy({.from = from, .to = view(target.data(), row_major(2))}).wait().check();
    }
    return quotes - before;
  };
  EXPECT_EQ(plans_made(0, 1), 1);
  EXPECT_EQ(plans_made(0, 1), 0);
  EXPECT_EQ(plans_made(1, 2001), 2000);
  plans_made(1, 2001);
  EXPECT_EQ(plans_made(1, 2001), 0);
  plans_made(2001, 20'000);
  EXPECT_EQ(plans_made(1, 2001), 0);
}

TEST_F(Shortcut, StillRefuses) {
  const Box box{{0, 0}, {2, 2}};
  ASSERT_TRUE(copy(from_, to_, box).ok());
  EXPECT_THAT(copy(from_, to_, {{0, kSide - 1}, {2, 2}}).message(), HasSubstr("reaches outside"));
  EXPECT_THAT(copy(from_, to_, {{-1, 0}, {2, 2}}).message(), HasSubstr("reaches outside"));
  const View fixed = view(std::as_const(target_).data(), row_major(kSide, kSide));
  EXPECT_THAT(copy(from_, fixed, box).message(), HasSubstr("`to` is a view of const data"));
  const View gone = engine_.allocate<int>(Engine::host(), row_major(kSide, kSide));
  EXPECT_THAT(copy(gone, to_, box).message(), HasSubstr("destroyed"));
}

TEST_F(Shortcut, StillReadsAnOverlappingSourceFirst) {
  const View upper = from_.slice({0, 3}, {0, 2});
  ASSERT_TRUE(engine_.copy({.from = upper, .to = to_.slice({1, 4}, {0, 2})}).wait().ok());
  ASSERT_TRUE(engine_.copy({.from = upper, .to = from_.slice({1, 4}, {0, 2})}).wait().ok());
  EXPECT_EQ(source_[3 * kSide], 2 * kSide + 1);
}

}  // namespace
}  // namespace ferry
