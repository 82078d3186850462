#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <random>
#include <tuple>
#include <vector>

#include "ferry/device/copies.h"
#include "tests/support/engines.h"
#include "tests/support/statuses.h"

namespace ferry::test {

/// Where a caller keeps an array.
enum class Home : std::uint8_t { pageable, pinned, device, other_device };

inline bool is_device(Home home) { return home >= Home::device; }
inline void expect_success(hipError_t result) { EXPECT_EQ(result, hipSuccess); }

/// An array that the caller allocates without Ferry, full of random bytes.
class PitchedArray {
 public:
  /// With a pitch of 0, a device's is the driver's choice, and the host's is the width.
  PitchedArray(Home home, const hipExtent& extent, std::size_t pitch = 0, unsigned seed = 1)
      : pointer_{nullptr, pitch != 0 ? pitch : extent.width, extent.width, extent.height},
        size_(pointer_.pitch * extent.height * extent.depth) {
    expect_success(hipSetDevice(home == Home::other_device ? 1 : 0));
    if (home == Home::pageable) {
      owner_ = std::shared_ptr<std::byte[]>(new std::byte[size_]);
      pointer_.ptr = owner_.get();
    } else if (home == Home::pinned) {
      expect_success(hipHostMalloc(&pointer_.ptr, size_, hipHostMallocPortable));
      owner_.reset(pointer_.ptr, [](void* bytes) { expect_success(hipHostFree(bytes)); });
    } else {
      expect_success(pitch != 0 ? hipMalloc(&pointer_.ptr, size_) : hipMalloc3D(&pointer_, extent));
      owner_.reset(pointer_.ptr, [](void* bytes) { expect_success(hipFree(bytes)); });
      size_ = pointer_.pitch * extent.height * extent.depth;
    }
    std::vector<std::uint64_t> words(size_ / sizeof(std::uint64_t) + 1);
    std::mt19937_64 random(seed);
    for (auto& word : words) word = random();
    expect_success(hipMemcpy(pointer_.ptr, words.data(), size_, hipMemcpyDefault));
    expect_success(hipDeviceSynchronize());
  }

  const hipPitchedPtr& pointer() const { return pointer_; }
  std::size_t pitch() const { return pointer_.pitch; }
  std::size_t size() const { return size_; }
  std::byte* at(const hipPos& corner = {}) const {
    return static_cast<std::byte*>(pointer_.ptr) + corner.x +
           pitch() * (corner.y + pointer_.ysize * corner.z);
  }
  /// All of them, padding included.
  std::vector<std::byte> bytes() const {
    std::vector<std::byte> all(size_);
    expect_success(hipMemcpy(all.data(), pointer_.ptr, size_, hipMemcpyDefault));
    return all;
  }

 private:
  hipPitchedPtr pointer_;
  std::size_t size_;
  std::shared_ptr<void> owner_;
};

/// An engine, and two homes for a copy to go between.
class BetweenHomes : public testing::TestWithParam<std::tuple<Home, Home>> {
 protected:
  void SetUp() override {
    engine_ = try_engine({.plugins = std::vector<std::string>{FERRY_HIP_PLUGIN}});
    if (!engine_) GTEST_SKIP() << "no GPU";
    if (engine_->device_count() < 2 && std::max(from_, to_) == Home::other_device) {
      GTEST_SKIP() << "needs two devices";
    }
  }

  hipMemcpyKind kind() const {
    return is_device(from_) ? (is_device(to_) ? hipMemcpyDeviceToDevice : hipMemcpyDeviceToHost)
                            : (is_device(to_) ? hipMemcpyHostToDevice : hipMemcpyHostToHost);
  }

  hipMemcpy3DParms parameters(const PitchedArray& from, const PitchedArray& to,
                              const hipExtent& extent) const {
    hipMemcpy3DParms copy{};
    copy.srcPtr = from.pointer();
    copy.dstPtr = to.pointer();
    copy.extent = extent;
    copy.kind = kind();
    return copy;
  }

  /// The same copy of one plane, as the other structure has it.
  static hip_Memcpy2D flattened(const hipMemcpy3DParms& copy) {
    using DevicePointer = decltype(hip_Memcpy2D::srcDevice);
    const auto type = [&](hipMemcpyKind one, hipMemcpyKind other) {
      return copy.kind == hipMemcpyDefault            ? hipMemoryTypeUnified
             : copy.kind == one || copy.kind == other ? hipMemoryTypeDevice
                                                      : hipMemoryTypeHost;
    };
    hip_Memcpy2D flat{};
    flat.srcMemoryType = type(hipMemcpyDeviceToHost, hipMemcpyDeviceToDevice);
    flat.dstMemoryType = type(hipMemcpyHostToDevice, hipMemcpyDeviceToDevice);
    if (flat.srcMemoryType == hipMemoryTypeHost) {
      flat.srcHost = copy.srcPtr.ptr;
    } else {
      flat.srcDevice = reinterpret_cast<DevicePointer>(copy.srcPtr.ptr);
    }
    if (flat.dstMemoryType == hipMemoryTypeHost) {
      flat.dstHost = copy.dstPtr.ptr;
    } else {
      flat.dstDevice = reinterpret_cast<DevicePointer>(copy.dstPtr.ptr);
    }
    std::tie(flat.srcXInBytes, flat.srcY, flat.srcPitch) =
        std::tie(copy.srcPos.x, copy.srcPos.y, copy.srcPtr.pitch);
    std::tie(flat.dstXInBytes, flat.dstY, flat.dstPitch) =
        std::tie(copy.dstPos.x, copy.dstPos.y, copy.dstPtr.pitch);
    flat.WidthInBytes = copy.extent.width;
    flat.Height = copy.extent.height;
    return flat;
  }

  const Home from_ = std::get<0>(GetParam());
  const Home to_ = std::get<1>(GetParam());
  std::unique_ptr<Engine> engine_;
};

}  // namespace ferry::test
