// Faults at every call of the driver. `Rig` checks that each task comes back once, in order, and
// that nothing leaks.

#include <cstring>

#include "tests/channels/hip/relay.h"

namespace ferry::hip {
namespace {

/// The two emulated devices report completion in different ways.
class Fault : public testing::TestWithParam<int> {
 protected:
  static EngineOptions options() {
    EngineOptions chosen;
    chosen.devices = {GetParam(), 1 - GetParam()};
    return chosen;
  }
};
INSTANTIATE_TEST_SUITE_P(Devices, Fault, testing::Values(0, 1));

TEST_P(Fault, AtAnyCallFailsTheDependantsAndNothingLater) {
  int failed_runs = 0;
  for (std::uint64_t call = 0;; ++call) {
    SCOPED_TRACE(call);
    Rig rig(options());
    Relay relay(rig);
    emulation::poll_patiently(true);
    emulation::fail_call(call);
    rig.submit();
    rig.finish();
    if (emulation::fault_pending()) break;
    failed_runs += relay.check() < relay.size() ? 1 : 0;

    Relay again(rig);
    rig.run();
    EXPECT_EQ(again.check(), again.size());
  }
  EXPECT_GT(failed_runs, 20);
}

TEST_P(Fault, WhilePollingDoesNotEndATaskThatIsStillOnTheDevice) {
  constexpr std::uint64_t kCallsOfAFewPolls = 12;
  Rig rig(options());
  std::byte* buffer = rig.allocate(kDevice0, Bytes(2 * kSmall));
  const Task& task = rig.add(copy_step(kDevice0, kDevice0, kSmall), {buffer, buffer + kSmall});
  emulation::hold_streams(true);
  rig.submit();
  std::vector<Task*> finished;
  for (std::uint64_t call = 0; call < kCallsOfAFewPolls; ++call) {
    emulation::fail_call(call);
    while (emulation::fault_pending() && finished.empty()) rig.channel().progress(finished);
  }
  emulation::hold_streams(false);
  ASSERT_TRUE(finished.empty());
  rig.finish();
  EXPECT_TRUE(task.status.ok());
}

TEST_P(Fault, ACrashedKernelFailsWhatWasUnderWayAndWhatFollows) {
  for (std::uint64_t kernel = 0;; ++kernel) {
    SCOPED_TRACE(kernel);
    Rig rig(options());
    Relay relay(rig);
    std::byte* buffer = rig.allocate(kDevice0, Bytes(2 * kSmall));
    emulation::crash_kernel(kernel);
    rig.submit();
    rig.finish();
    if (emulation::fault_pending()) {
      EXPECT_GT(kernel, 4);
      break;
    }
    const Task& late = rig.add(copy_step(kDevice0, kDevice0, kSmall), {buffer, buffer + kSmall});
    rig.submit();
    rig.finish();
    EXPECT_EQ(late.status.code(), Code::device_error);
    emulation::reset();
    EXPECT_LT(relay.check(), relay.size());
  }
}

TEST_P(Fault, SparesTasksThatAreNotOrdered) {
  Rig rig(options());
  const Bytes contents = random_bytes(kLarge, 2);
  std::byte* source = rig.allocate(kPinned, contents);
  std::byte* target = rig.allocate(kDevice0, Bytes(2 * kLarge));
  const Task& first = rig.add(copy_step(kPinned, kDevice0, kLarge), {source, target});
  const Task& second = rig.add(copy_step(kPinned, kDevice0, kLarge), {source, target + kLarge});
  emulation::fail_call(0);
  rig.submit();
  rig.finish();
  EXPECT_FALSE(first.status.ok());
  EXPECT_TRUE(second.status.ok());
  EXPECT_EQ(rig.read(target + kLarge, kLarge), contents);
}

TEST(BadIndices, AreCountedForEachTask) {
  Rig rig;
  constexpr std::int64_t kCount = 8;
  Bytes indices(8 * kCount);
  for (std::int64_t i = 0; i < kCount; ++i) std::memcpy(&indices[8 * i], &i, sizeof i);
  std::byte* index = rig.allocate(kDevice0, indices);
  std::byte* source = rig.allocate(kDevice0, Bytes(8 * kCount));
  std::byte* target = rig.allocate(kDevice0, Bytes(8 * kCount));
  std::vector<const Task*> tasks(100);
  const auto reach = [](std::size_t task) { return static_cast<std::int64_t>(1 + task % kCount); };
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    tasks[i] = &rig.add(gather_step(kDevice0, kCount, reach(i)), {source, target, index}, true);
  }
  rig.run();
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    EXPECT_EQ(tasks[i]->bad.count, kCount - reach(i));
    EXPECT_EQ(tasks[i]->bad.first, reach(i) % kCount);
  }
}

}  // namespace
}  // namespace ferry::hip
