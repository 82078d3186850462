#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "ferry/device/streams.h"
#include "tests/support/engines.h"
#include "tests/support/statuses.h"

namespace ferry::test {

// Before `main`, and so before the driver starts.
inline const bool kHoldsAllowed = (device::allow_holds(), true);

/// An engine, and streams of the caller's on its first device.
class WithStreams : public testing::Test {
 protected:
  static EngineOptions options() { return {.plugins = std::vector<std::string>{FERRY_HIP_PLUGIN}}; }

  /// A deadlock fails the test, and the engine's end then releases the streams.
  static Status outcome(const Event& event) {
    return event.wait_for(std::chrono::seconds(20)).value_or(Status(Code::busy, "timed out"));
  }

  void SetUp() override {
    engine_ = try_engine(options());
    if (!engine_) GTEST_SKIP() << "no GPU";
    gpu_ = engine_->device(0);
    stream_ = make_stream();
    words_ = engine_->allocate<std::uint32_t>(engine_->pinned(), row_major(2));
    status(0) = status(1) = kUnwritten;
  }

  void TearDown() override {
    engine_.reset();
    words_ = {};
    for (hipStream_t made : streams_) EXPECT_EQ(hipStreamDestroy(made), hipSuccess);
  }

  hipStream_t make_stream() {
    EXPECT_EQ(hipStreamCreateWithFlags(&streams_.emplace_back(), hipStreamNonBlocking), hipSuccess);
    return streams_.back();
  }
  std::uint32_t& status(int which = 0) const { return words_.data<std::uint32_t>()[which]; }

  static constexpr std::uint32_t kUnwritten = 0xdead;

  std::unique_ptr<Engine> engine_;
  Memory gpu_;
  hipStream_t stream_ = nullptr;
  Buffer words_;

 private:
  std::vector<hipStream_t> streams_;
};

}  // namespace ferry::test
