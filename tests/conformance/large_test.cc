// Spans and counts past 32 bits.

#include <string_view>

#include "tests/conformance/fixture.h"

namespace ferry::conformance {
namespace {

class Large : public InOneMemory {
 protected:
  /// How many elements of the buffer differ from `value`.
  std::int64_t others(const Buffer& buffer, std::uint32_t value) {
    std::vector<std::uint32_t> part(std::size_t{16} << 20);
    std::int64_t count = 0;
    for (std::size_t at = 0; at < buffer.size(); at += 4 * part.size()) {
      part.resize(std::min(part.size(), (buffer.size() - at) / 4));
      copy(home, part.data(), buffer.data() + at, 4 * part.size());
      count += std::ssize(part) - std::ranges::count(part, value);
    }
    return count;
  }
  bool emulated() const {
    return home == device && std::string_view(test::hip_plugin()).ends_with("emulated.so");
  }
};
INSTANTIATE_TEST_SUITE_P(, Large, both_memories(), memory_name);

// kokkos/kokkos#9136
TEST_P(Large, OffsetWidthFollowsTheSpan) {
  constexpr std::int64_t kPitch = (std::int64_t{1} << 31) + 64;
  const Buffer wide = engine->allocate(home, Layout::strided(Box::of({64, 3}), 1, {1, kPitch}));
  const Bytes bytes = distinct_bytes(192);
  const Buffer from = make(home, bytes);
  const Buffer indices = make(home, std::vector<int>{0, 1, 2});
  const Domain all_in_boxes(2, {0, 0, 64, 1, 0, 1, 64, 2});
  for (const Shape& shape : {column_major(64, 3), row_major(64, 3)}) {
    const Layout dense = Layout::dense(shape, 1);
    const Buffer back = make(home, Bytes(192));
    run({.from = from.view(dense), .to = wide});
    run({.from = wide, .to = back.view(dense), .domain = all_in_boxes});
    EXPECT_EQ(read<std::uint8_t>(back), bytes);
    run({.from = wide.permute({1, 0}).at(indices),
         .to = back.view(dense).permute({1, 0}),
         .with = Reduction(Operator::bit_xor, Scalar::uint8)});
    EXPECT_EQ(read<std::uint8_t>(back), Bytes(192));
    std::uint8_t last = 0;
    copy(home, &last, wide.data() + 2 * kPitch + 63, 1);
    EXPECT_EQ(last, bytes.back());
  }
}

// chainer/chainer#2530, kokkos/kokkos#1583
TEST_P(Large, FillReachesItsLastElement) {
  if (emulated()) GTEST_SKIP() << "too large for the emulation";
  for (const std::int64_t count : {(1 << 29) + 1, 1'960'173'568}) {
    if (home != device && count > 1 << 30) continue;
    const Buffer to = engine->allocate<std::uint32_t>(home, column_major(count));
    run({.from = constant(0x01020304U), .to = to});
    EXPECT_EQ(others(to, 0x01020304U), 0);
  }
}

}  // namespace
}  // namespace ferry::conformance
