// The headers that users compile for their GPU.

#include <gtest/gtest.h>

#include <cstring>
#include <numeric>

#include "ferry/device/divider.h"
#include "ferry/device/reduction.h"
#include "ferry/device/tile.h"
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

/// Too large for an atomic, and fed by a smaller type.
struct Moments {
  struct To {
    std::uint32_t count, sum, weighted;
  };
  using From = std::uint16_t;
  static From identity() { return 0; }
  FERRY_HOST_DEVICE static void apply(To& to, const From& from) {
    to = {to.count + 1, to.sum + from, to.weighted + 3U * from};
  }
  FERRY_HOST_DEVICE static void fold(From& to, const From& from) { to += from; }
};

template <class T>
struct SumOfSquares {
  using To = T;
  using From = T;
  static From identity() { return 0; }
  FERRY_HOST_DEVICE static void apply(To& to, const From& from) { to += 1U * from * from; }
  FERRY_HOST_DEVICE static void fold(From& to, const From& from) { to ^= from; }
};

TEST(UserReduction, MatchesItsHostForm) {
  const Reduction moments = device::reduction<Moments>("moments");
  const std::array reductions{moments, moments.fold(),
                              device::reduction<SumOfSquares<std::uint8_t>>("small squares"),
                              device::reduction<SumOfSquares<std::uint64_t>>("large squares")};
  expect_reference_results(200, [&](std::uint64_t seed) {
    const auto& table = reductions[seed % reductions.size()].table();
    const auto apply = [table](std::byte* to, const std::byte* from) {
      table->run(to, 0, from, 0, 1);
    };
    return Features{seed % 5 == 0, seed % 3 == 0, {table, apply}};
  });
}

constexpr unsigned kTileRows = 5;
constexpr unsigned kTileColumns = 7;
constexpr unsigned kPitch = 9;

/// Stores each value of one window's tile, plus 1000, in another's.
__global__ void carry_tile(Window<const int> from, Window<int> to) {
  __shared__ int tile[kPitch * kPitch];
  device::load_tile(tile, from, kPitch);
  if (threadIdx.x + threadIdx.y == 0) {
    const bool by_rows = from.order == Order::row_major;
    for (unsigned i = 0; i < kTileRows * kTileColumns; ++i) {
      const unsigned length = by_rows ? kTileColumns : kTileRows;
      tile[i / length * kPitch + i % length] += 1000;
    }
  }
  device::store_tile(to, tile, kPitch);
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
    hipLaunchKernelGGL(carry_tile, 1, dim3(1 + trial % 16, 1 + trial % 5), 0, nullptr, from, to);
    check(hipDeviceSynchronize());
    ASSERT_EQ(destination.read<int>(), expected) << "trial " << trial;
  }
}

}  // namespace
}  // namespace ferry::testing
