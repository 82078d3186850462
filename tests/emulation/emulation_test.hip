#include <gtest/gtest.h>

#include "ferry/device/hip.h"
#include "tests/emulation/control.h"

namespace ferry::emulation {
namespace {

constexpr unsigned kThreads = 256;

struct Totals {
  unsigned sum;
  unsigned odd;
  unsigned mirrored;
};

__global__ void total(Totals* totals) {
  auto* numbers = device::dynamic_shared<unsigned>();
  numbers[threadIdx.x] = threadIdx.x;
  __syncthreads();
  unsigned sum = numbers[kThreads - 1 - threadIdx.x];
  if (sum + threadIdx.x == kThreads - 1) atomicAdd(&totals->mirrored, 1);
  const int odd = __popcll(device::wave_ballot(sum % 2 == 1));
  for (unsigned delta = warpSize / 2; delta > 0; delta /= 2) {
    sum += device::wave_shuffle_down(sum, delta);
  }
  if (threadIdx.x % warpSize != 0) return;
  atomicAdd(&totals->sum, sum);
  atomicAdd(&totals->odd, odd);
}

class Emulation : public testing::TestWithParam<int> {
 protected:
  void SetUp() override {
    ASSERT_EQ(hipSetDevice(GetParam()), hipSuccess);
    ASSERT_EQ(hipMalloc(&memory_, sizeof(Totals)), hipSuccess);
    ASSERT_EQ(hipMemsetAsync(memory_, 0, sizeof(Totals), nullptr), hipSuccess);
  }
  void TearDown() override {
    reset();
    EXPECT_EQ(hipFree(memory_), hipSuccess);
  }

  hipError_t launch(unsigned blocks) {
    static_cast<void>(hipGetLastError());
    hipLaunchKernelGGL(total, blocks, kThreads, kThreads * sizeof(unsigned), nullptr,
                       static_cast<Totals*>(memory_));
    return hipGetLastError();
  }

  void* memory_ = nullptr;
};

TEST_P(Emulation, ThreadsMeetAtBarriersAndShuffles) {
  ASSERT_EQ(launch(2), hipSuccess);
  ASSERT_EQ(launch(1), hipSuccess);
  Totals totals{};
  ASSERT_EQ(hipMemcpy(&totals, memory_, sizeof totals, hipMemcpyDeviceToHost), hipSuccess);
  EXPECT_EQ(totals.sum, 3 * kThreads * (kThreads - 1) / 2);
  EXPECT_EQ(totals.odd, 3 * kThreads / 2);
  EXPECT_EQ(totals.mirrored, 3 * kThreads);
}

TEST_P(Emulation, LaunchesPastALimitAreRefused) {
  EXPECT_EQ(launch(0), hipErrorInvalidConfiguration);
  EXPECT_EQ(launch(1U << 24), hipErrorInvalidConfiguration);
}

TEST_P(Emulation, StreamsRunBehindTheCaller) {
  hold_streams(true);
  ASSERT_EQ(launch(1), hipSuccess);
  EXPECT_EQ(hipStreamQuery(nullptr), hipErrorNotReady);
  hold_streams(false);
  EXPECT_EQ(hipStreamSynchronize(nullptr), hipSuccess);
}

TEST_P(Emulation, ACrashFailsEveryLaterCall) {
  crash_kernel(0);
  ASSERT_EQ(launch(1), hipSuccess);
  EXPECT_EQ(hipStreamSynchronize(nullptr), hipErrorLaunchFailure);
  EXPECT_EQ(launch(1), hipErrorLaunchFailure);
}

INSTANTIATE_TEST_SUITE_P(Devices, Emulation, testing::Values(0, 1));

}  // namespace
}  // namespace ferry::emulation
