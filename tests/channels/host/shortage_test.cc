// Each allocation of a share in turn fails.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <new>
#include <vector>

#include "kernels/host/work.h"
#include "tests/heap/heap.h"

namespace ferry::host {
namespace {

using test::Shortage;

constexpr std::int64_t kSize = sizeof(std::int32_t);
/// More than the kernels' lists hold in place.
constexpr std::int64_t kFields = 40;
constexpr std::int64_t kRecords = 300;

/// The shape must take records in slot 0 to one array a field in slot 1.
void sweep(const Transpose& shape) {
  std::vector<std::int32_t> from(kFields * kRecords);
  std::vector<std::int32_t> wanted(from.size());
  for (std::int32_t i = 0; i < std::ssize(from); ++i) {
    from[i] = wanted[i % kFields * kRecords + i / kFields] = i + 1;
  }
  const Step step{.shape = shape, .transfer_bytes = kTuning.cached_bytes};
  const auto is_right_or_untouched = [](std::int32_t a, std::int32_t b) {
    return a == b || a == 0;
  };

  for (std::int64_t granted = 0;; ++granted) {
    std::vector<std::int32_t> to(from.size());
    const std::array bases{reinterpret_cast<std::byte*>(from.data()),
                           reinterpret_cast<std::byte*>(to.data())};
    const Task task{.step = &step, .bases = bases.data()};
    Resources resources;
    try {
      const Shortage shortage(granted, Shortage::Kind::once);
      run_plain(task, {}, resources);
      if (!shortage.struck()) break;
    } catch (const std::bad_alloc&) {
      ASSERT_TRUE(std::ranges::equal(to, wanted, is_right_or_untouched)) << granted;
    }
    run_plain(task, {}, resources);
    ASSERT_TRUE(to == wanted) << granted;
  }
}

TEST(FailedShare, OfTilesWritesNoWrongByteAndSpoilsNoPlan) {
  const std::vector<Axis> axes{{kRecords, kFields * kSize, kSize},
                               {kFields, kSize, kRecords * kSize}};
  sweep({{Nest{{0, 0}, {1, 0}, kSize, axes}}});
}

TEST(FailedShare, OfRecordsWritesNoWrongByteAndSpoilsNoPlan) {
  Transpose table{.records_in_source = true};
  for (std::int64_t n = 0; n < kFields; ++n) {
    table.nests.push_back(
        {{0, n * kSize}, {1, n * kRecords * kSize}, kSize, {{kRecords, kFields * kSize, kSize}}});
  }
  sweep(table);
}

}  // namespace
}  // namespace ferry::host
