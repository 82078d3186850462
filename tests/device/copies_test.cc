// The transfers made from HIP's descriptors leave the same bytes as the driver's own calls do. The
// geometries are those of ROCm's tests of these calls, and some with offsets on both sides.

#include <functional>

#include "tests/device/pitched_array.h"

namespace ferry::test {
namespace {

using device::Memories;

struct Place {
  hipExtent array{};  ///< By default, just what is moved.
  std::size_t pitch = 0;
  hipPos corner{};
};

struct Geometry {
  hipExtent extent;
  Place from{};
  Place to{};
};

hipExtent array_of(const Place& place, const hipExtent& moved) {
  return place.array.width != 0 ? place.array : moved;
}

std::vector<Geometry> copy_geometries() {
  std::vector<Geometry> all;
  // Rows of 127 ints: tight, padded by 64 bytes, and at once or twice a device's pitch.
  for (const std::size_t depth : {1, 8}) {
    const hipExtent extent{508, 128, depth};
    all.push_back({extent});
    all.push_back({extent, {.pitch = 572}, {.pitch = 508}});
    all.push_back({extent, {.pitch = 1024}, {.pitch = 572}});
  }
  // Small squares of chars, floats, doubles and long doubles, also into the right half of rows.
  for (const std::size_t size : {1, 4, 8, 16}) {
    const Place right{.array = {16 * size, 16, 1}, .corner = {8 * size, 0, 0}};
    all.push_back({{8 * size, 8, 1}, {}, right});
    all.push_back({{8 * size, 8, 1}, right, right});
    all.push_back({{10 * size, 10, 1}});
    all.push_back({{10 * size, 10, 10}});
  }
  for (const std::size_t rows : {3, 4, 100}) {
    for (const std::size_t width : {12, 16, 400}) {
      all.push_back({{width, rows, 1}, {.pitch = width}, {.pitch = width}});
    }
  }
  all.push_back({{4, 2, 1}, {.pitch = 4 << 20}, {.pitch = 4 << 20}});
  all.push_back({{128, 128, 128}});
  for (const hipExtent& nothing : {hipExtent{0, 64, 8}, {63, 0, 8}, {63, 64, 0}, {0, 0, 1}}) {
    all.push_back({nothing, {.array = {63, 64, 8}}, {.array = {63, 64, 8}}});
  }
  all.push_back({{13, 5, 1}, {{40, 9, 1}, 41, {27, 4, 0}}, {{20, 30, 1}, 0, {1, 25, 0}}});
  all.push_back({{12, 2, 4}, {{32, 6, 5}, 64, {8, 1, 1}}, {{70, 3, 9}, 0, {57, 1, 5}}});
  return all;
}

std::vector<Geometry> fill_geometries() {
  std::vector<Geometry> all;
  const auto add = [&](const hipExtent& array, const hipExtent& extent, const hipPos& corner = {}) {
    all.push_back({.extent = extent, .to = {.array = array, .corner = corner}});
  };
  for (const hipExtent& whole : {hipExtent{1, 1, 1},
                                 {3, 100, 1},
                                 {100, 4, 1},
                                 {20, 20, 1},
                                 {256, 256, 1},
                                 {100, 256, 10},
                                 {256, 256, 10}}) {
    add(whole, whole);
  }
  add({10, 10, 1}, {4, 4, 1});
  add({256, 256, 1}, {39, 19, 1});
  for (const hipExtent& part : {hipExtent{20, 40, 1}, {20, 0, 1}, {0, 20, 1}, {20, 20, 0}}) {
    add({100, 100, 1}, part);
  }
  add({32, 32, 32}, {32, 32, 1}, {0, 0, 17});
  add({30, 30, 30}, {10, 10, 10}, {10, 10, 10});
  for (std::size_t less = 8; less <= 128; less *= 2) {
    add({200, 200, 1}, {200 - less, 200 - 1024 / less, 1});
    add({200, 200, 10}, {200 - less, 200 - 1024 / less, 10 - less % 5});
  }
  return all;
}

class LikeTheDriver : public BetweenHomes {
 protected:
  using Describe = std::function<Transfer(const PitchedArray& to)>;

  /// Has the driver write one destination, and each of `ways` a twin of it.
  void compare(const Geometry& geometry, const std::function<hipError_t(const PitchedArray&)>& call,
               const std::vector<Describe>& ways) {
    const hipExtent& extent = geometry.extent;
    SCOPED_TRACE(testing::Message() << extent.width << 'x' << extent.height << 'x' << extent.depth);
    const auto fresh = [&] {
      return PitchedArray(to_, array_of(geometry.to, extent), geometry.to.pitch, 2);
    };
    const PitchedArray drivers = fresh();
    expect_success(call(drivers));
    expect_success(hipDeviceSynchronize());
    const std::vector<std::byte> expected = drivers.bytes();
    for (const Describe& describe : ways) {
      const PitchedArray ours = fresh();
      ASSERT_THAT(engine_->submit(describe(ours)).wait(), IsOk());
      EXPECT_TRUE(ours.bytes() == expected) << "way " << &describe - ways.data();
    }
  }

  Memory memory_of(Home home) const {
    return is_device(home)        ? engine_->device(home == Home::device ? 0 : 1)
           : home == Home::pinned ? engine_->pinned()
                                  : Engine::host();
  }
};

class Copies : public LikeTheDriver {};
INSTANTIATE_TEST_SUITE_P(Homes, Copies,
                         testing::Values(std::tuple(Home::pageable, Home::device),
                                         std::tuple(Home::pinned, Home::device),
                                         std::tuple(Home::device, Home::pageable),
                                         std::tuple(Home::device, Home::pinned),
                                         std::tuple(Home::device, Home::device),
                                         std::tuple(Home::other_device, Home::device),
                                         std::tuple(Home::pinned, Home::pinned),
                                         std::tuple(Home::pageable, Home::pageable)));

TEST_P(Copies, LeaveTheSameBytesAsTheDriver) {
  for (const Geometry& geometry : copy_geometries()) {
    const hipExtent& extent = geometry.extent;
    const PitchedArray from(from_, array_of(geometry.from, extent), geometry.from.pitch);
    const auto described = [&](const PitchedArray& to, hipMemcpyKind direction) {
      hipMemcpy3DParms copy = parameters(from, to, extent);
      copy.srcPos = geometry.from.corner;
      copy.dstPos = geometry.to.corner;
      copy.kind = direction;
      return copy;
    };
    const Memories known{.from = memory_of(from_), .to = memory_of(to_)};
    if (extent.depth != 1) {
      compare(
          geometry,
          [&](auto& to) {
            const hipMemcpy3DParms copy = described(to, kind());
            return hipMemcpy3DAsync(&copy, nullptr);
          },
          {[&](auto& to) { return device::memcpy_3d(*engine_, described(to, hipMemcpyDefault)); },
           [&](auto& to) { return device::memcpy_3d(known, described(to, kind())); }});
      continue;
    }
    const auto plainly = [&](const PitchedArray& to, const auto& call) {
      return call(to.at(geometry.to.corner), to.pitch(), from.at(geometry.from.corner),
                  from.pitch(), extent.width, extent.height, kind());
    };
    compare(
        geometry,
        [&](auto& to) {
          return plainly(to, [](auto... all) { return hipMemcpy2DAsync(all..., nullptr); });
        },
        {[&](auto& to) {
           return plainly(to, [&](auto... all) { return device::memcpy_2d(*engine_, all...); });
         },
         [&](auto& to) { return device::memcpy_2d(*engine_, flattened(described(to, kind()))); },
         [&](auto& to) {
           return device::memcpy_2d(*engine_, flattened(described(to, hipMemcpyDefault)));
         }});
  }
}

class Fills : public LikeTheDriver {};
INSTANTIATE_TEST_SUITE_P(Homes, Fills, testing::Values(std::tuple(Home::device, Home::device)));

TEST_P(Fills, LeaveTheSameBytesAsTheDriver) {
  int value = -0x5e;  // Only its lowest byte counts.
  for (const Geometry& geometry : fill_geometries()) {
    const hipExtent& extent = geometry.extent;
    value += 0x111;
    const auto corner = [&](const PitchedArray& to) {
      hipPitchedPtr pointer = to.pointer();
      pointer.ptr = to.at(geometry.to.corner);
      return pointer;
    };
    compare(geometry,
            [&](auto& to) { return hipMemset3DAsync(corner(to), value, extent, nullptr); },
            {[&](auto& to) { return device::memset_3d(*engine_, corner(to), value, extent); }});
    if (extent.depth != 1) continue;
    compare(geometry,
            [&](auto& to) {
              return hipMemset2DAsync(corner(to).ptr, to.pitch(), value, extent.width,
                                      extent.height, nullptr);
            },
            {[&](auto& to) {
              return device::memset_2d(*engine_, corner(to).ptr, to.pitch(), value, extent.width,
                                       extent.height);
            }});
  }
}

TEST_P(Fills, ReachAPitchedArrayThroughATypedView) {
  const hipExtent extent{5 * sizeof(float), 4, 3};
  const PitchedArray array(to_, extent);
  const View floats = device::view<float>(*engine_, array.pointer(), extent);
  EXPECT_EQ(floats.bounds(), Box::of({5, 4, 3}));
  EXPECT_EQ(floats.scalar(), Scalar::float32);
  compare({.extent = extent},
          [&](auto& to) {
            return hipMemsetAsync(to.at({2 * sizeof(float), 3, 1}), 0, sizeof(float), nullptr);
          },
          {[&](auto& to) -> Transfer {
            const View all = device::view<float>(*engine_, to.pointer(), extent);
            return {.from = constant(0.0F), .to = all.slice({2, 3}, {3, 4}, {1, 2})};
          }});
}

}  // namespace
}  // namespace ferry::test
