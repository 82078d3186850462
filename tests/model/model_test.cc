// FERRY_SEED sets the first seed, FERRY_CASES how many graphs or cases a test runs, and FERRY_SOAK
// how many transfers all the worlds of a soak run together.

#include <gmock/gmock.h>

#include <cstdlib>
#include <iostream>

#include "tests/model/graphs.h"

namespace ferry::model {
namespace {

using conformance::Seeds;

/// Each seed goes to the world, comes from it, or stays within it.
template <class RunCase>
void run_on_expanses(const World& world, Seeds seeds, RunCase run_case) {
  Engine engine(world.options);
  const std::array<Expanse, 3> expanses{world.expanse(engine), world.expanse(engine),
                                        host_expanse()};
  constexpr std::array<std::pair<std::size_t, std::size_t>, 3> kWays{{{0, 1}, {2, 1}, {0, 2}}};
  for (std::uint64_t seed = seeds.first; seed < seeds.first + seeds.count; ++seed) {
    const auto [from, to] = kWays.at(seed % kWays.size());
    ASSERT_EQ(run_case(engine, expanses.at(from), expanses.at(to), seed), "");
  }
}

TEST_P(InWorld, RandomGraphsAgreeWithASequentialReference) {
  const Outcome outcome = run_graphs(GetParam(), Seeds{1, GetParam().graphs}.or_environment());
  EXPECT_EQ(outcome.wrong, "");
  EXPECT_GT(outcome.succeeded, 0);
  EXPECT_GT(outcome.failed, 0);
}

TEST_P(InWorld, SpansAndIndicesPastFourGibibytes) {
  run_on_expanses(GetParam(), Seeds{0, 150}.or_environment(), run_wide_case);
}

// It takes minutes, and 9 GiB of memory.
TEST_P(InWorld, Soak) {
  const char* asked = std::getenv("FERRY_SOAK");
  if (asked == nullptr) GTEST_SKIP() << "`./dev soak` runs it";
  const World& world = GetParam();
  const std::uint64_t total = std::stoull(asked) * world.share / 1000;
  const std::uint64_t first = Seeds{1'000'000'000, 0}.or_environment().first;

  Outcome in_graphs;
  for (std::uint64_t seed = first; in_graphs.succeeded + in_graphs.failed < total / 2; ++seed) {
    const Outcome outcome = run_graphs(world, {seed, 20});
    ASSERT_EQ(outcome.wrong, "");
    in_graphs.succeeded += outcome.succeeded;
    in_graphs.failed += outcome.failed;
  }
  const std::uint64_t wide = total / 20;
  run_on_expanses(world, {first, wide}, run_wide_case);
  const std::uint64_t dense = total / 200;
  const std::uint64_t general = total - total / 2 - wide - dense;
  Engine engine(world.options);
  conformance::Scope scope = world.scope(engine);
  ASSERT_THAT(run_cases(engine, scope, {first, general}), testing::IsEmpty());
  scope.dense = true;
  ASSERT_THAT(run_cases(engine, scope, {first, dense}), testing::IsEmpty());
  const std::uint64_t vast = world.takes_vast_counts ? 4 : 0;
  run_on_expanses(world, {first, vast}, run_vast_case);

  if (HasFailure()) return;
  std::cout << world << ": " << in_graphs.succeeded + in_graphs.failed << " transfers in graphs ("
            << in_graphs.failed << " rightly failed), " << general + dense << " conformance cases, "
            << wide << " with spans and " << vast << " with counts past 2^32\n";
}

}  // namespace
}  // namespace ferry::model
