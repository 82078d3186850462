#include "ferry/device/vectors.h"

#include "ferry/device/hip.h"
#include "tests/support/statuses.h"

namespace ferry::test {
namespace {

using device::point;

static_assert(!device::Coordinates<float2> && !device::Coordinates<int>);

TEST(Vectors, GiveACoordinateForEachMember) {
  EXPECT_EQ(point(int2{-1, 2}), (Point{-1, 2}));
  EXPECT_EQ(point(uint3{1, 2, 0xffffffff}), (Point{1, 2, 0xffffffff}));
  EXPECT_EQ(point(uchar4{1, 2, 3, 255}), (Point{1, 2, 3, 255}));
  EXPECT_EQ(point(dim3(7, 5)), (Point{7, 5, 1}));
  EXPECT_EQ(point(hipPos{1, 2, 3}), (Point{1, 2, 3}));
  EXPECT_EQ(point(hipExtent{4, 5, 6}), (Point{4, 5, 6}));
  EXPECT_THAT(thrown_by([] {
                point(ulonglong2{0, ~0ULL});
              }),
              FailsWith(Code::limit_exceeded, "18446744073709551615"));
}

TEST(Vectors, MakeShapesWhoseFastestDimensionIsX) {
  EXPECT_EQ(Layout::dense(device::shape(dim3(7, 5, 3)), 1).offset_of({1, 2, 1}), 1 + 7 * (2 + 5));
}

TEST(Vectors, MakeBoxesOfOneRank) {
  EXPECT_EQ(device::box(int3{-1, 0, 1}, dim3(2, 3)), (Box{{-1, 0, 1}, {2, 3, 1}}));
  EXPECT_THAT(thrown_by([] {
                device::box(int2{0, 0}, dim3(2, 3));
              }),
              FailsWith(Code::invalid_argument, "2 coordinates, but `extents` has 3"));
}

}  // namespace
}  // namespace ferry::test
