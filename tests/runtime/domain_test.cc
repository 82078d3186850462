#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

#include "ferry/channel/box_list.h"
#include "ferry/ferry.h"

namespace ferry::test {
namespace {

/// A box in each cell of a grid, `pitch` apart. With `crowded`, one reaches into the next cell.
std::vector<Box> grid_of_boxes(std::size_t rank, std::int64_t side, std::int64_t pitch,
                               bool crowded, std::mt19937& random) {
  std::vector<Box> boxes(static_cast<std::size_t>(Box::of(Point::filled(rank, side)).volume()));
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    auto cell = static_cast<std::int64_t>(i);
    for (std::size_t d = 0; d < rank; ++d, cell /= side) {
      boxes[i].lo.push_back(cell % side * pitch + static_cast<std::int64_t>(random() % 2) - 7);
      boxes[i].extents.push_back(1 + static_cast<std::int64_t>(random() % 2));
    }
  }
  if (crowded) {
    Box inside = boxes[random() % boxes.size()];
    inside.extents = Point::filled(rank, 1);
    boxes.push_back(inside);
  }
  return boxes;
}

TEST(LongDomains, AreSortedAndCountEachPointOnce) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): seeded on purpose
  for (const auto& [rank, side] :
       {std::pair<std::size_t, std::int64_t>{1, 3000}, {2, 40}, {3, 11}, {5, 4}}) {
    // The wider pitches have corners too long for one sort key, and floors too wide for a table.
    for (const std::int64_t pitch : {std::int64_t{4}, std::int64_t{5000}, std::int64_t{1} << 40}) {
      for (const bool crowded : {false, true}) {
        std::vector<Box> boxes = grid_of_boxes(rank, side, pitch, crowded, random);
        std::int64_t volume = crowded ? -1 : 0;
        for (const Box& box : boxes) volume += box.volume();
        const Domain in_order(boxes);
        std::ranges::shuffle(boxes, random);
        const Domain shuffled(boxes);
        ASSERT_EQ(shuffled.volume(), volume);
        const BoxList& list = *shuffled.boxes();
        ASSERT_EQ(list.words, in_order.boxes()->words);
        const auto corner = [&](std::size_t box) {
          return std::vector(std::reverse_iterator(list.extents(box)),
                             std::reverse_iterator(list.lo(box)));
        };
        for (std::size_t box = 1; box < list.size(); ++box) ASSERT_LT(corner(box - 1), corner(box));
      }
    }
  }
}

TEST(ShortDomains, CountEachPointOnceHoweverTheirBoxesTouch) {
  std::mt19937 random(2);  // NOLINT(cert-msc32-c,cert-msc51-cpp): seeded on purpose
  const auto below = [&](std::size_t end) { return static_cast<std::int64_t>(random() % end); };
  for (int round = 0; round < 3000; ++round) {
    std::vector<Box> boxes;
    std::set<std::int64_t> points;
    for (std::int64_t left = 2 + below(4); left > 0; --left) {
      const Box& box = boxes.emplace_back(
          Box{{below(6), below(6), below(3)}, {1 + below(4), 1 + below(4), 1 + below(2)}});
      for (std::int64_t n = 0; n < box.volume(); ++n) {
        std::int64_t point = 0;
        for (std::int64_t d = 0, rest = n; d < 3; rest /= box.extents[d++]) {
          point = 10 * point + box.lo[d] + rest % box.extents[d];
        }
        points.insert(point);
      }
    }
    ASSERT_EQ(Domain(boxes).volume(), std::ssize(points)) << "round " << round;
  }
}

TEST(StridedFields, MayStandForSeveral) {
  const std::array fields{
      StridedField{.offset = 4, .size = 2, .strides = {100}, .count = 3, .spacing = 10},
      StridedField{.offset = 50, .size = 8, .strides = {100}}};
  const Layout layout = Layout::strided(Box::of({5}), fields);
  EXPECT_EQ(layout.field_sizes(), (std::vector<std::int64_t>{2, 2, 2, 8}));
  EXPECT_EQ(layout.offset_of({1}, 2), 124);
  EXPECT_EQ(layout.offset_of({1}, 3), 150);
  const std::array none{StridedField{.size = 2, .strides = {100}, .count = 0}};
  EXPECT_THROW(Layout::strided(Box::of({5}), none), Error);
}

}  // namespace
}  // namespace ferry::test
