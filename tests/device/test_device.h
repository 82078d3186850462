#pragma once

// Device memory and a launcher for tests that drive kernels without a channel.

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "ferry/device/hip.h"
#include "ferry/status.h"
#include "kernels/hip/launcher.h"

namespace ferry::testing {

using Bytes = std::vector<std::byte>;

inline void check(hipError_t error) {
  if (error != hipSuccess) throw Error(Code::device_error, hipGetErrorString(error));
}

inline int device_count() {
  int count = 0;
  return hipGetDeviceCount(&count) == hipSuccess ? count : 0;
}

/// An allocation of exactly the size asked for, on the current device.
class DeviceBytes {
 public:
  explicit DeviceBytes(std::size_t size) : size_(size) {
    void* address = nullptr;
    check(hipMalloc(&address, size == 0 ? 1 : size));
    memory_.reset(static_cast<std::byte*>(address));
  }
  template <class T>
  explicit DeviceBytes(const std::vector<T>& values) : DeviceBytes(values.size() * sizeof(T)) {
    if (size_ != 0) check(hipMemcpy(data(), values.data(), size_, hipMemcpyHostToDevice));
  }

  template <class T = std::byte>
  T* data() const {
    return reinterpret_cast<T*>(memory_.get());
  }
  template <class T = std::byte>
  std::vector<T> read() const {
    std::vector<T> values(size_ / sizeof(T));
    if (size_ != 0) check(hipMemcpy(values.data(), data(), size_, hipMemcpyDeviceToHost));
    return values;
  }

 private:
  struct Free {
    void operator()(std::byte* address) const { static_cast<void>(hipFree(address)); }
  };
  std::size_t size_;
  std::unique_ptr<std::byte, Free> memory_;
};

/// Launches on the current device's default stream, and keeps all it hands out.
class TestLauncher : public hip::Launcher {
 public:
  explicit TestLauncher(const hip::DeviceLimits& limits, bool over_link = false)
      : limits_(limits), over_link_(over_link) {}

  hipStream_t stream() const override { return nullptr; }
  const hip::DeviceLimits& limits() const override { return limits_; }
  bool crosses_link() const override { return over_link_; }

  const void* upload(std::span<const std::byte> bytes) override {
    return kept_.emplace_back(Bytes(bytes.begin(), bytes.end())).data();
  }
  const void* resident(const std::shared_ptr<const void>& owner, std::uint64_t variant,
                       const std::function<Bytes()>& make) override {
    const void*& address = residents_[{owner, variant}];
    if (address == nullptr) address = kept_.emplace_back(make()).data();
    return address;
  }
  std::shared_ptr<const void> remembered(
      const std::shared_ptr<const void>& owner, std::uint64_t variant,
      const std::function<std::shared_ptr<const void>()>& make) override {
    std::shared_ptr<const void>& value = remembered_[{owner, variant}];
    if (!value) value = make();
    return value;
  }
  void* scratch(std::size_t size) override {
    scratch_bytes_ += size;
    return kept_.emplace_back(Bytes(size, std::byte{0x5a})).data();
  }
  hip::BadCounter* bad_counter() override {
    if (!bad_) bad_.emplace(std::vector{hip::BadCounter{0, ~0ULL}});
    return bad_->data<hip::BadCounter>();
  }
  std::span<unsigned> locks() override {
    if (!locks_) locks_.emplace(std::vector<unsigned>(kLocks));
    return {locks_->data<unsigned>(), kLocks};
  }
  void launched() override {
    check(hipGetLastError());
    ++launches_;
  }

  int launches() const { return launches_; }
  std::size_t uploads() const { return kept_.size(); }
  std::size_t scratch_bytes() const { return scratch_bytes_; }
  hip::BadCounter bad() const {
    return bad_ ? bad_->read<hip::BadCounter>()[0] : hip::BadCounter{0, ~0ULL};
  }

 private:
  using Key = std::pair<std::shared_ptr<const void>, std::uint64_t>;
  static constexpr std::size_t kLocks = 1021;

  hip::DeviceLimits limits_;
  bool over_link_;
  std::vector<DeviceBytes> kept_;
  std::map<Key, const void*> residents_;
  std::map<Key, std::shared_ptr<const void>> remembered_;
  std::optional<DeviceBytes> bad_;
  std::optional<DeviceBytes> locks_;
  int launches_ = 0;
  std::size_t scratch_bytes_ = 0;
};

}  // namespace ferry::testing
