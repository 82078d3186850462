// What ROCm's tests expect its 2-D and 3-D calls to reject is refused, with the reason.

#include <climits>

#include "tests/device/pitched_array.h"

namespace ferry::test {
namespace {

using Parameters = hipMemcpy3DParms;

struct End {
  const char* name;
  hipPitchedPtr Parameters::*pointer;
  hipPos Parameters::*corner;
};
constexpr std::array kEnds{End{"the source", &Parameters::srcPtr, &Parameters::srcPos},
                           End{"the destination", &Parameters::dstPtr, &Parameters::dstPos}};
constexpr hipExtent kPlane{512, 128, 1};
constexpr hipExtent kBlock{512, 128, 8};

auto refused_for(const std::string& words) { return FailsWith(Code::invalid_argument, words); }

class Refusals : public BetweenHomes {
 protected:
  template <class Description>
  Status of(const Description& copy) const {
    return thrown_by([&] {
      if constexpr (std::is_same_v<Description, Parameters>) {
        device::memcpy_3d(*engine_, copy);
      } else {
        device::memcpy_2d(*engine_, copy);
      }
    });
  }
  Status of_plain(const Parameters& copy) const {
    return thrown_by([&] {
      device::memcpy_2d(*engine_, copy.dstPtr.ptr, copy.dstPtr.pitch, copy.srcPtr.ptr,
                        copy.srcPtr.pitch, copy.extent.width, copy.extent.height, copy.kind);
    });
  }
};
INSTANTIATE_TEST_SUITE_P(Homes, Refusals,
                         testing::Combine(testing::Values(Home::pinned, Home::device),
                                          testing::Values(Home::pinned, Home::device)));

TEST_P(Refusals, OfPointersAndPitches) {
  const PitchedArray from(from_, kPlane);
  const PitchedArray to(to_, kPlane);
  const Parameters good = parameters(from, to, kPlane);
  EXPECT_THAT((std::array{of(good), of_plain(good), of(flattened(good))}), testing::Each(IsOk()));
  for (const End& end : kEnds) {
    const auto expect_refused = [&](void* pointer, std::size_t pitch, const std::string& words) {
      Parameters bad = good;
      (bad.*end.pointer).ptr = pointer;
      (bad.*end.pointer).pitch = pitch;
      EXPECT_THAT((std::array{of(bad), of_plain(bad), of(flattened(bad))}),
                  testing::Each(refused_for(end.name + words)));
    };
    void* pointer = (good.*end.pointer).ptr;
    expect_refused(nullptr, 512, " is a null pointer");
    expect_refused(pointer, 511, "'s pitch of 511 bytes is less than x 0 plus width 512");
    expect_refused(pointer, std::size_t{INT_MAX} + 1, "'s pitch of 2147483648 bytes is past");
    expect_refused(pointer, INT_MAX, " reaches");
    expect_refused(pointer, SIZE_MAX, " has a number past");

    Parameters unpitched = good;
    (unpitched.*end.pointer).pitch = 0;
    EXPECT_THAT(of_plain(unpitched), refused_for("pitch of 0"));
    EXPECT_THAT(of(flattened(unpitched)), IsOk());
  }
}

TEST_P(Refusals, OfRegionsThatLeaveTheirArray) {
  for (const hipExtent& extent : {kPlane, kBlock}) {
    const PitchedArray from(from_, extent);
    const PitchedArray to(to_, extent);
    for (const End& end : kEnds) {
      const auto shifted = [&](const hipPos& corner) {
        Parameters bad = parameters(from, to, extent);
        bad.*end.corner = corner;
        return bad;
      };
      const std::string name = end.name;
      const std::size_t slack = (shifted({}).*end.pointer).pitch - extent.width;
      EXPECT_THAT(of(shifted({slack + 1, 0, 0})), refused_for(name + "'s pitch"));
      EXPECT_THAT(of(shifted({0, 1, 0})), refused_for(name + "'s planes of 128 rows"));
      EXPECT_THAT(of(shifted({0, 0, 1})), refused_for(name + " reaches"));
      EXPECT_THAT(of(shifted({0, 0, SIZE_MAX})), refused_for(name + " has a number past"));
      EXPECT_THAT(of(flattened(shifted({slack + 1, 0, 0}))), refused_for(name + "'s pitch"));
      if (extent.depth != 1) continue;
      EXPECT_THAT(of(flattened(shifted({0, 1, 0}))), refused_for(name + " reaches"));
    }
  }
}

TEST_P(Refusals, OfKindsAndTextureArrays) {
  const PitchedArray from(from_, kPlane);
  const PitchedArray to(to_, kPlane);
  const Parameters good = parameters(from, to, kPlane);
  Parameters bad = good;
  bad.kind = static_cast<hipMemcpyKind>(7);
  EXPECT_THAT(of(bad), refused_for("`kind` is 7"));
  EXPECT_THAT(of_plain(bad), refused_for("`kind` is 7"));

  for (const auto array : {&Parameters::srcArray, &Parameters::dstArray}) {
    bad = good;
    bad.*array = reinterpret_cast<decltype(bad.srcArray)>(from.at());
    EXPECT_THAT(of(bad), FailsWith(Code::unsupported, "is a texture array"));
  }
  for (const auto type : {&hip_Memcpy2D::srcMemoryType, &hip_Memcpy2D::dstMemoryType}) {
    hip_Memcpy2D flat = flattened(good);
    flat.*type = hipMemoryTypeArray;
    EXPECT_THAT(of(flat), FailsWith(Code::unsupported, "is a texture array"));
  }
}

class DeviceRefusals : public Refusals {
 protected:
  Status of_fill(const hipPitchedPtr& to, const hipExtent& extent) const {
    return thrown_by([&] { device::memset_3d(*engine_, to, 1, extent); });
  }
};
INSTANTIATE_TEST_SUITE_P(Homes, DeviceRefusals,
                         testing::Values(std::tuple(Home::device, Home::device)));

TEST_P(DeviceRefusals, OfFills) {
  const PitchedArray array(to_, kBlock);
  const PitchedArray pageable(Home::pageable, kBlock);
  const hipPitchedPtr good = array.pointer();
  EXPECT_THAT(of_fill(good, kBlock), IsOk());
  EXPECT_THAT(of_fill({}, kBlock), refused_for("null pointer"));
  EXPECT_THAT(of_fill(pageable.pointer(), kBlock), refused_for("should be device memory"));
  EXPECT_THAT(of_fill({good.ptr, 1, good.xsize, good.ysize}, kBlock), refused_for("pitch of 1"));
  EXPECT_THAT(of_fill(good, {good.pitch + 1, 128, 8}), refused_for("pitch"));
  EXPECT_THAT(of_fill(good, {512, 129, 8}), refused_for("planes of 128 rows"));
  EXPECT_THAT(of_fill(good, {512, 128, 9}), refused_for("its allocation ends"));
  for (const hipExtent& huge : {hipExtent{SIZE_MAX, 1, 1}, {1, SIZE_MAX, 1}, {1, 1, SIZE_MAX}}) {
    EXPECT_THAT(of_fill(good, huge), refused_for("has a number past"));
  }
  const hipPitchedPtr outside{array.at() + array.size() + 1, good.pitch, good.xsize, good.ysize};
  EXPECT_EQ(of_fill(outside, kBlock).code(), Code::invalid_argument);
  EXPECT_THAT(of_fill(outside, {0, 0, 0}), IsOk());
  EXPECT_THAT(thrown_by([&] { device::memset_2d(*engine_, good.ptr, good.pitch, 1, 512, 1025); }),
              refused_for("its allocation ends"));
  EXPECT_THAT(thrown_by([&] {
                device::view<double>(*engine_, good, {12, 1, 1});
              }),
              refused_for("not a multiple"));
}

TEST_P(DeviceRefusals, OfMemoryThatTheEngineCannotReach) {
  const PitchedArray pageable(Home::pageable, kPlane);
  const PitchedArray first(Home::device, kPlane);
  EXPECT_THAT(of(parameters(pageable, first, kPlane)), refused_for("should be device memory"));
  if (engine_->device_count() < 2) return;
  engine_ = try_engine(
      {.devices = std::vector{1}, .plugins = std::vector<std::string>{FERRY_HIP_PLUGIN}});
  Parameters guessed = parameters(first, pageable, kPlane);
  guessed.kind = hipMemcpyDefault;
  EXPECT_THAT(of(guessed), FailsWith(Code::unsupported, "GPU 0, which is not among"));
}

}  // namespace
}  // namespace ferry::test
