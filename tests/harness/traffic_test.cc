#include "harness/ceiling/traffic.h"

#include <gmock/gmock.h>

#include <set>

#include "harness/bench/driver_calls.h"
#include "harness/ceiling/host_ceiling.h"
#include "tests/harness/cases.h"

namespace ferry::harness {
namespace {

using testing::Pair;

/// The lines read and the lines written.
std::pair<std::int64_t, std::int64_t> lines_of(const std::string& keys) {
  const Case spec = case_with(keys);
  const Geometry geometry(spec);
  const Traffic traffic = count_traffic(geometry, draw_indices(geometry));
  return {traffic.lines_read, traffic.lines_written};
}

TEST(Traffic, CountsEachLineOnce) {
  EXPECT_THAT(lines_of(R"("fields": [4], "extents": [1024])"), Pair(64, 64));
  EXPECT_THAT(lines_of(R"("fields": [4], "extents": [32, 32], "dst": {"order": [1, 0]})"),
              Pair(64, 64));
  EXPECT_THAT(lines_of(R"("fields": [4, 3, 1], "extents": [64], "src": {"interleaved": true})"),
              Pair(8, 8));
  EXPECT_THAT(lines_of(R"("fields": [4], "extents": [0, 5])"), Pair(0, 0));
}

TEST(Traffic, CountsLinesThatAreOnlyPartlyUsed) {
  EXPECT_THAT(lines_of(R"("fields": [4], "extents": [1024], "src": {"offset": 1})"), Pair(65, 64));
  // Rows of 24 bytes: one to a line, two to a line, and astride two lines of four.
  const std::string rows = R"("fields": [4], "extents": [6, 80], "src": )";
  EXPECT_THAT(lines_of(rows + R"({"extents": [16, 80]})"), Pair(80, 30));
  EXPECT_THAT(lines_of(rows + R"({"extents": [8, 80]})"), Pair(40, 30));
  EXPECT_THAT(lines_of(rows + R"({"lo": [-14, 0], "extents": [64, 80]})"), Pair(160, 30));
  // Every other point: of 8 bytes they share lines, and of 64 they do not.
  const std::string gaps = R"("extents": [80], "pieces": {"kind": "runs", "max_length": 1})";
  EXPECT_THAT(lines_of(R"("fields": [8], )" + gaps), Pair(10, 10));
  EXPECT_THAT(lines_of(R"("fields": [64], )" + gaps), Pair(40, 40));
}

TEST(Traffic, AFillReadsNothingAndASumReadsItsDestination) {
  EXPECT_THAT(lines_of(R"("op": "fill", "fields": [8], "extents": [80])"), Pair(0, 10));
  EXPECT_THAT(lines_of(R"("op": "reduce", "fields": [8], "extents": [80])"), Pair(20, 10));
}

TEST(Traffic, CountsIndicesAndOnlyTheTargetLinesThatTheyName) {
  EXPECT_THAT(lines_of(R"("op": "scatter_add", "fields": [8], "extents": [800], "target": [8])"),
              Pair(100 + 100 + 1, 1));

  const std::string gather =
      R"("op": "gather", "fields": [8], "extents": [160], "target": [4000], "index_bytes": 4)";
  const Case spec = case_with(gather);
  std::set<std::int64_t> named;
  for (const std::int64_t position : draw_indices(Geometry(spec)).positions) {
    named.insert(position / 8);
  }
  EXPECT_THAT(lines_of(gather), Pair(std::ssize(named) + 10, 20));
}

TEST(Runs, JoinNeighboursAndEndAtGaps) {
  const Case spec = case_with(R"("fields": [2], "extents": [3, 2], "dst": {"extents": [5, 2]})");
  const Geometry geometry(spec);
  EXPECT_EQ(touched_runs(geometry, {}, Role::source).size(), 1U);
  const std::vector<Range> runs = touched_runs(geometry, {}, Role::destination);
  ASSERT_EQ(runs.size(), 2U);
  EXPECT_EQ(runs[1].begin - kGuardBytes, 10);
  const Range span = touched_span(geometry, {}, Role::destination);
  EXPECT_EQ(span.end - span.begin, 16);
}

TEST(DriverCalls, AreAsFewAsItsThreeDimensionsAllow) {
  const auto count = [](const std::string& keys) {
    std::vector<std::byte> slot(1 << 20);
    return driver_calls(Geometry(case_with(keys)), slot.data(), slot.data()).size();
  };
  EXPECT_EQ(count(R"("fields": [4], "extents": [3, 4, 5], "src": {"extents": [4, 5, 6]})"), 1U);
  EXPECT_EQ(count(R"("fields": [4], "extents": [3, 4, 5, 7], "src": {"extents": [4, 5, 6, 7]})"),
            7U);
  EXPECT_EQ(count(R"("fields": [4, 4, 4], "extents": [99], "dst": {"interleaved": true})"), 3U);
  EXPECT_EQ(count(R"("fields": [4], "extents": [5, 5], "dst": {"order": [1, 0]})"), 0U);
}

TEST(PlainCopy, IsOnlyWhatOneContiguousCopyDoes) {
  const auto plain = [](const std::string& keys) {
    const Case spec = case_with(keys);
    return is_plain_copy(Geometry(spec));
  };
  EXPECT_TRUE(plain(R"("fields": [2], "extents": [9], "src": {"lo": [-3], "extents": [20]})"));
  EXPECT_TRUE(plain(R"("fields": [4, 2], "extents": [5, 6])"));
  EXPECT_TRUE(plain(R"("fields": [4], "extents": [5, 1], "dst": {"order": [1, 0]})"));
  EXPECT_FALSE(plain(R"("fields": [4], "extents": [5, 5], "dst": {"order": [1, 0]})"));
  EXPECT_FALSE(plain(R"("fields": [4, 4], "extents": [5], "dst": {"interleaved": true})"));
  EXPECT_FALSE(plain(R"("fields": [4], "extents": [5, 5], "src": {"extents": [6, 5]},
                        "dst": {"extents": [6, 5]})"));
  EXPECT_FALSE(plain(R"("op": "reduce", "fields": [8], "extents": [5])"));
}

TEST(HostCeiling, MovesAllOfItsBytesAndNoOthers) {
  alignas(kLineBytes) std::array<std::byte, 8 * kLineBytes> from{};
  alignas(kLineBytes) std::array<std::byte, 8 * kLineBytes> to{};
  from.fill(std::byte{1});
  Team team;
  time_host_copy(to.data(), from.data(), 5 * kLineBytes, team, Seconds(0));
  EXPECT_EQ(std::count(to.begin(), to.end(), std::byte{1}), 5 * kLineBytes);
  time_host_fill(to.data(), 7 * kLineBytes, team, Seconds(0));
  EXPECT_EQ(std::count(to.begin(), to.end(), to[0]), 7 * kLineBytes);
}

}  // namespace
}  // namespace ferry::harness
