// The headers that users compile for their GPU.

#include <gtest/gtest.h>

#include <numeric>

#include "ferry/device/divider.h"
#include "tests/device/user_code.h"
#include "tests/device/walk_case.h"

namespace ferry::testing {
namespace {

template <class Word>
void expect_exact_division() {
  std::mt19937_64 random(1);
  constexpr Word kMost = ~Word{0};
  for (int i = 0; i < 20000; ++i) {
    const Word base = i % 2 == 0 ? static_cast<Word>(random()) : kMost;
    const Word divisor = std::max<Word>((base >> random() % (8 * sizeof(Word))) + i % 3, 1);
    const device::Divider<Word> divider(divisor);
    for (const Word dividend : {Word{0}, Word(divisor - 1), divisor, kMost, Word(random())}) {
      ASSERT_EQ(divider.divide(dividend).quotient, dividend / divisor);
      ASSERT_EQ(divider.divide(dividend).remainder, dividend % divisor);
    }
  }
}

TEST(Divider, IsExact) {
  expect_exact_division<std::uint32_t>();
  expect_exact_division<std::uint64_t>();
}

TEST(UserReduction, MatchesItsHostForm) {
  const std::vector<Reduction> reductions = user_reductions();
  expect_reference_results(200, [&](std::uint64_t seed) {
    const auto& table = reductions[seed % reductions.size()].table();
    const auto apply = [table](std::byte* to, const std::byte* from) {
      table->run(to, 0, from, 0, 1);
    };
    return Features{seed % 5 == 0, seed % 3 == 0, {table, apply}};
  });
}

TEST(Tile, ReadsZerosAndDropsWritesOutsideTheArray) {
  if (device_count() == 0) GTEST_SKIP() << "no GPU";
  constexpr std::int64_t kRows = 9;
  constexpr std::int64_t kColumns = 11;
  constexpr std::int64_t kLine = 13;
  std::vector<int> values(kLine * kLine);
  std::iota(values.begin(), values.end(), 1);
  const DeviceBytes source(values);
  std::mt19937 random(1);
  const auto somewhere = [&] { return static_cast<std::int64_t>(random() % 19) - 7; };

  for (int trial = 0; trial < 100; ++trial) {
    const Order order = trial % 2 == 0 ? Order::row_major : Order::column_major;
    std::vector<int> expected(values.size(), -1);
    const DeviceBytes destination(expected);
    const auto window_of = [&]<class T>(T* base) {
      return Window<T>{base,  {},        kRows,        kColumns,    kLine * 4,
                       order, kTileRows, kTileColumns, somewhere(), somewhere()};
    };
    const auto from = window_of(source.data<const int>());
    const auto to = window_of(destination.data<int>());
    const auto place = [&](std::int64_t row, std::int64_t column) -> std::int64_t {
      if (row < 0 || row >= kRows || column < 0 || column >= kColumns) return -1;
      return order == Order::row_major ? row * kLine + column : column * kLine + row;
    };
    for (unsigned i = 0; i < kTileRows * kTileColumns; ++i) {
      const std::int64_t read = place(from.row + i / kTileColumns, from.column + i % kTileColumns);
      const std::int64_t written = place(to.row + i / kTileColumns, to.column + i % kTileColumns);
      if (written >= 0) expected[written] = (read >= 0 ? values[read] : 0) + 1000;
    }
    launch_carry_tile(from, to, 1 + trial % 16, 1 + trial % 5);
    check(hipDeviceSynchronize());
    ASSERT_EQ(destination.read<int>(), expected) << "trial " << trial;
  }
}

}  // namespace
}  // namespace ferry::testing
