#pragma once

#include <algorithm>
#include <cstring>
#include <numeric>
#include <vector>

#include "ferry/driver.h"
#include "tests/support/engines.h"
#include "tests/support/statuses.h"

namespace ferry::conformance {

using test::FailsWith;
using test::IsOk;
using Bytes = std::vector<std::uint8_t>;

inline constexpr std::uint8_t kUntouched = 0xA5;

template <class T>
std::vector<T> counting(std::size_t count, T first = 0) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// Bytes with no short period.
inline Bytes distinct_bytes(std::size_t count) {
  Bytes bytes(count);
  for (std::size_t i = 0; i < count; ++i) {
    bytes[i] = static_cast<std::uint8_t>((i + 1) * 0x9e3779b97f4a7c15 >> 56);
  }
  return bytes;
}

/// An engine with a device, whose memory tests reach through the driver alone.
class OnDevice : public testing::Test {
 public:
  void SetUp() override { start(test::device_options()); }

  void start(const EngineOptions& options) {
    engine = test::try_engine(options);
    if (!engine) GTEST_SKIP() << "no GPU";
    home = device = engine->device(0);
  }

  /// A 1-D array of `values`.
  template <class T>
  Buffer make(Memory memory, const std::vector<T>& values) {
    Buffer buffer = engine->allocate<T>(memory, column_major(values.size()));
    copy(memory, buffer.data(), values.data(), buffer.size());
    return buffer;
  }
  template <class T>
  std::vector<T> read(const Buffer& buffer) {
    std::vector<T> values(buffer.size() / sizeof(T));
    copy(buffer.memory(), values.data(), buffer.data(), buffer.size());
    return values;
  }
  void copy(Memory memory, void* to, const void* from, std::size_t size) {
    if (memory == device) {
      engine->extension<Driver>(device)->copy(to, from, size);
    } else {
      std::memcpy(to, from, size);
    }
  }

  /// Runs a transfer that must succeed, and gives the number of commands that it took.
  std::uint64_t run(const Transfer& transfer) {
    const std::uint64_t before = commands();
    EXPECT_THAT(engine->submit(transfer).wait(), IsOk());
    return commands() - before;
  }
  std::uint64_t commands() const {
    std::uint64_t total = 0;
    for (const ChannelReport& channel : engine->channels()) total += channel.commands;
    return total;
  }
  std::uint64_t commands_of(const std::string& channel) const {
    const std::vector<ChannelReport> all = engine->channels();
    return std::ranges::find(all, channel, &ChannelReport::name)->commands;
  }

  std::unique_ptr<Engine> engine;
  Memory device;
  Memory home;
};

/// Runs each test with `home` as the host's memory, and as a device's.
class InOneMemory : public OnDevice, public testing::WithParamInterface<MemoryKind> {
 public:
  void SetUp() override {
    if (GetParam() == MemoryKind::device) return OnDevice::SetUp();
    engine = std::make_unique<Engine>(test::host_options());
    device = {UINT32_MAX};
  }
};

inline auto both_memories() { return testing::Values(MemoryKind::host, MemoryKind::device); }
inline std::string memory_name(const testing::TestParamInfo<MemoryKind>& info) {
  return info.param == MemoryKind::host ? "Host" : "Device";
}

}  // namespace ferry::conformance
