// What only the emulation can show of the caller's streams: faults, leaks and contexts.

#include <thread>

#include "tests/emulation/control.h"
#include "tests/streams/fixture.h"

namespace ferry::test {
namespace {

using device::after;
using device::hold;

class EmulatedStreams : public WithStreams {
 protected:
  void TearDown() override {
    WithStreams::TearDown();
    emulation::reset();
    EXPECT_EQ(emulation::resources(), before_) << "something leaked";
  }

 private:
  emulation::Resources before_ = emulation::resources();
};

TEST_F(EmulatedStreams, AStreamThatDiesFailsTheTransfersAfterIt) {
  int value = 1;
  emulation::crash_kernel(0);
  emulation::hold_streams(true);
  hipLaunchKernelGGL(
      +[] {}, 1, 1, 0, stream_);
  const Event filled = engine_->fill({.from = constant(2),
                                      .to = view(&value, row_major(1)),
                                      .after = {after(*engine_, gpu_, stream_)}});
  hold(*engine_, gpu_, stream_, filled);
  emulation::hold_streams(false);
  EXPECT_THAT(outcome(filled), FailsWith(Code::device_error, "the caller's stream"));
  EXPECT_EQ(value, 1);
  EXPECT_EQ(outcome(after(*engine_, gpu_, stream_)).code(), Code::device_error);
  EXPECT_EQ(thrown_by([&] { hold(*engine_, gpu_, stream_, Event()); }).code(), Code::device_error);
}

TEST_F(EmulatedStreams, AFailedCallLeavesNoStreamHeld) {
  const UserEvent never;
  for (std::uint64_t call = 0;; ++call) {
    engine_ = std::make_unique<Engine>(options());
    emulation::fail_call(call);
    const Status held = thrown_by([&] { hold(*engine_, gpu_, stream_, never, &status()); });
    emulation::withdraw_faults();
    if (held.ok()) {
      EXPECT_GT(call, 10);
      break;
    }
    ASSERT_THAT(outcome(after(*engine_, gpu_, stream_)), IsOk()) << call;
  }
}

TEST_F(EmulatedStreams, WhileAStreamIsHeldNoneIsMadeAndNothingIsFreed) {
  UserEvent finished;
  hold(*engine_, gpu_, stream_, finished);
  const std::size_t streams = emulation::resources().streams;
  const std::uint64_t waits = emulation::counts().waits;
  for (const int priority : {0, 1}) {
    const Buffer a = engine_->allocate<int>(gpu_, row_major(8));
    const Buffer b = engine_->allocate<int>(gpu_, row_major(8));
    const Buffer c = engine_->allocate<int>(engine_->pinned(), row_major(8));
    for (const auto& [from, to] : {std::pair(&a, &b), {&b, &c}, {&c, &a}}) {
      ASSERT_THAT(outcome(engine_->copy({.from = *from, .to = *to, .priority = priority})), IsOk());
    }
  }
  EXPECT_EQ(emulation::resources().streams, streams);
  EXPECT_EQ(emulation::counts().waits, waits);

  // The six buffers go by themselves once the hold ends.
  const std::size_t allocations = emulation::resources().allocations;
  finished.trigger();
  while (emulation::resources().allocations > allocations - 6) std::this_thread::yield();
}

TEST_F(EmulatedStreams, HoldsAndPutOffFreesAreBounded) {
  UserEvent first;
  const auto another = [&] { return thrown_by([&] { hold(*engine_, gpu_, stream_, first); }); };
  for (int i = 0; i < 1024; ++i) ASSERT_THAT(another(), IsOk());
  EXPECT_THAT(another(), FailsWith(Code::busy, "1024 holds"));
  engine_->allocate<char>(gpu_, row_major(std::int64_t{5} << 30));
  EXPECT_THAT(another(), FailsWith(Code::busy, "bytes are freed"));
  first.trigger();
  ASSERT_THAT(outcome(after(*engine_, gpu_, stream_)), IsOk());
  EXPECT_THAT(another(), IsOk());
}

TEST_F(EmulatedStreams, OtherDevicesAreLeftAlone) {
  hold(*engine_, gpu_, stream_, Event());
  ASSERT_THAT(outcome(after(*engine_, gpu_, stream_)), IsOk());
  engine_.reset();
  EXPECT_FALSE(emulation::has_context(1));
}

TEST_F(EmulatedStreams, AStreamOfAnotherDeviceIsRefused) {
  const UserEvent never;
  EXPECT_FALSE(outcome(after(*engine_, engine_->device(1), stream_)).ok());
  EXPECT_FALSE(thrown_by([&] { hold(*engine_, engine_->device(1), stream_, never); }).ok());
  EXPECT_THAT(outcome(after(*engine_, gpu_, stream_)), IsOk());
}

}  // namespace
}  // namespace ferry::test
