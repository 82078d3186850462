#include <set>

#include "ferry/channel/box_list.h"
#include "runtime/model/boxes.h"
#include "runtime/model/parts.h"
#include "runtime/planner/overlap.h"
#include "tests/conformance/random.h"
#include "tests/support/statuses.h"

namespace ferry::test {
namespace {

using conformance::for_each_point;
using conformance::Random;

// With GNU extensions the first counts as an integer, but no scalar is that wide.
static_assert(kScalarOf<__int128_t> == Scalar::unknown && kScalarOf<void> == Scalar::unknown);

TEST(Layouts, OrderIsNamedByTheShape) {
  EXPECT_EQ(Layout::dense(row_major(3, 5), 8).offset_of({1, 2}), 56);
  EXPECT_EQ(Layout::dense(column_major(3, 5), 8).offset_of({1, 2}), 56);
  EXPECT_EQ(Layout::dense(row_major(3, 5), 8).offset_of({2, 0}), 80);
  EXPECT_EQ(Layout::dense(column_major(3, 5).starting_at({-1, 7}), 8).offset_of({1, 7}), 16);
}

TEST(Layouts, FieldsLieWhereTheirNamesSay) {
  const Shape shape = column_major(10);
  EXPECT_EQ(Layout::struct_of_arrays(shape, {8, 2}).offset_of({5}, 1), 90);
  EXPECT_EQ(Layout::array_of_structs(shape, {8, 2}).offset_of({5}, 1), 58);
  EXPECT_EQ(Layout::array_of_structs(shape, {{0, 8}, {12, 2}}, 16).offset_of({5}, 1), 92);
  EXPECT_EQ(Layout::blocked(shape, {8, 2}, 4).offset_of({5}, 1), 74);
}

TEST(Layouts, LikeFieldsAreOnePart) {
  const Layout layout =
      Layout::struct_of_arrays(column_major(4), std::vector<std::int64_t>(1024, 8));
  EXPECT_EQ(layout.parts().size(), 1);
  EXPECT_EQ(layout.field_count(), 1024);
}

TEST(Views, SliceRenumbersAndCropDoesNot) {
  std::array<int, 100> values{};
  const View grid = view(values.data(), row_major(10, 10));
  EXPECT_EQ(grid.slice({2, 4}, {3, 9}).layout().offset_of({0, 0}), 92);
  EXPECT_EQ(grid.crop({{2, 3}, {2, 6}}).layout().offset_of({2, 3}), 92);
}

Box random_box(Random& random, std::size_t rank) {
  Box box;
  for (std::size_t d = 0; d < rank; ++d) {
    box.lo.push_back(random.between(-6, 6));
    box.extents.push_back(random.between(0, 5));
  }
  return box;
}

TEST(Domains, CountEachPointOnceWhateverTheOrderOfTheBoxes) {
  Random random(1);
  for (int round = 0; round < 200; ++round) {
    const std::size_t rank = 1 + random.below(3);
    std::vector<Box> boxes(2 + random.below(80));
    std::set<std::vector<std::int64_t>> points;
    for (Box& box : boxes) {
      box = random_box(random, rank);
      for_each_point(box, [&](const Point& point) { points.emplace(point.begin(), point.end()); });
    }
    const Domain domain(boxes);
    ASSERT_EQ(domain.volume(), points.size());
    std::ranges::reverse(boxes);
    if (domain.boxes()) {
      ASSERT_EQ(Domain(boxes).boxes()->words, domain.boxes()->words);
    }
  }
}

TEST(Domains, BoxesSortByCornerWhateverTheBitsThatTheyTake) {
  Random random(3);
  for (int round = 0; round < 300; ++round) {
    const std::size_t rank = 1 + random.below(4);
    std::vector<std::int64_t> widths(2 * rank);
    for (std::int64_t& width : widths) width = random.between(0, random.one_in(5) ? 61 : 12);
    // Each is its corner from the last dimension, then its negated extents.
    std::vector<std::vector<std::int64_t>> expected(random.one_in(2) ? 20 : 300);
    runtime::PackedBoxes boxes(rank);
    const auto key = [](const Box& box) {
      std::vector<std::int64_t> words(box.lo.begin(), box.lo.end());
      std::ranges::reverse(words);
      for (const std::int64_t extent : box.extents) words.push_back(-extent);
      return words;
    };
    for (std::vector<std::int64_t>& words : expected) {
      // Few values, so that leading bits tie.
      const auto draw = [&](std::size_t w) {
        return (random.between(0, 1) << widths[w]) + (widths[w] != 0 ? random.between(0, 2) : 0);
      };
      Box box;
      for (std::size_t d = 0; d < rank; ++d) {
        box.lo.push_back(widths[d] == 1 ? 0 : draw(d));
        box.extents.push_back(1 + draw(rank + d));
      }
      boxes.push_back(box);
      words = key(box);
    }
    std::ranges::sort(expected);
    boxes.sort();
    for (std::size_t i = 0; i < expected.size(); ++i)
      ASSERT_EQ(key(boxes[i]), expected[i]) << round;
  }
}

TEST(Domains, ManyCopiesOfFewBoxesAreNoBurden) {
  std::vector<std::int64_t> words;
  for (std::int64_t i = 0; i < 100'000; ++i) words.insert(words.end(), {i % 7, i % 5, 100, 100});
  EXPECT_EQ(Domain(2, words).volume(), 106 * 104);
}

TEST(Domains, NorAreBoxesThatSlideOverOneAnother) {
  constexpr std::int64_t kCount = 50'000;
  std::vector<std::int64_t> words;
  for (std::int64_t i = 0; i < kCount; ++i) words.insert(words.end(), {i, 0, kCount, 2});
  EXPECT_EQ(Domain(2, words).volume(), 2 * (2 * kCount - 1));
}

TEST(Overlap, AgreesWithCountingBytes) {
  Random random(2);
  int nested = 0;
  const auto draw = [&](std::multiset<std::int64_t>& bytes) {
    Part part{.bounds = random_box(random, random.below(4)),
              .offset = random.between(0, 40),
              .field_size = random.between(1, 4)};
    while (part.strides.size() < part.bounds.rank())
      part.strides.push_back(random.between(-40, 40));
    part.bounds.lo = Point::filled(part.bounds.rank(), 0);
    for_each_point(part.bounds, [&](const Point& point) {
      const auto start =
          std::inner_product(point.begin(), point.end(), part.strides.begin(), part.offset);
      for (std::int64_t i = 0; i < part.field_size; ++i) bytes.insert(start + i);
    });
    if (runtime::is_nested(part)) {
      ++nested;
      EXPECT_EQ(std::ranges::adjacent_find(bytes), bytes.end());
    }
    return runtime::Footprint({&part, 1}, {});
  };
  for (int round = 0; round < 5000; ++round) {
    std::multiset<std::int64_t> a;
    std::multiset<std::int64_t> b;
    const runtime::Footprint first = draw(a);
    const runtime::Footprint second = draw(b);
    ASSERT_EQ(first.overlaps_itself(), std::ranges::adjacent_find(a) != a.end()) << round;
    ASSERT_EQ(first.overlaps(second),
              std::ranges::any_of(a, [&](auto byte) { return b.contains(byte); }))
        << round;
  }
  EXPECT_GT(nested, 1000);
}

}  // namespace
}  // namespace ferry::test
