// Faults at every call of the driver. `Rig` checks that each task comes back once, in order, and
// that nothing leaks.

#include <algorithm>
#include <cstring>

#include "tests/channels/hip/rig.h"

namespace ferry::hip {
namespace {

constexpr std::int64_t kSmall = 512;
constexpr std::int64_t kLarge = 5 << 18;

/// Ordered tasks that pass some bytes along, by every kind of command.
class Relay {
 public:
  explicit Relay(Rig& rig) : rig_(rig), last_(rig.allocate(kPinned, contents_)) {
    hop(copy_step(kPinned, kDevice0, kLarge));
    hop(copy_step(kDevice0, kDevice0, kSmall));
    hop(copy_step(kDevice0, kDevice0, kSmall));

    Bytes indices(kSmall);
    for (std::int64_t i = 0; i < kSmall / 8; ++i) std::memcpy(&indices[8 * i], &i, sizeof i);
    hop(gather_step(kDevice0, kSmall / 8, kSmall / 8), rig.allocate(kDevice0, indices));

    // So many nests that their table has to be uploaded.
    Pairs pieces;
    for (std::int64_t at = 0; at < kSmall; at += 4) {
      pieces.nests.push_back({.from = {0, at}, .to = {1, at}, .element = 4});
    }
    hop(step_of(pieces, kDevice0, kDevice0));
    hop(copy_step(kDevice0, kDevice1, kSmall));
    hop(copy_step(kDevice1, kDevice0, kSmall));
    hop(copy_step(kDevice0, kPinned, kSmall));
  }

  /// Returns how many tasks succeeded.
  std::size_t check() {
    const auto ok = [](const auto& hop) { return hop.first->status.ok(); };
    EXPECT_TRUE(std::ranges::is_partitioned(hops_, ok)) << "a task succeeded after a failure";
    for (const auto& [task, target] : hops_) {
      if (task->status.ok()) {
        EXPECT_EQ(rig_.read(target, kSmall), Bytes(&contents_[0], &contents_[kSmall]));
      } else if (!task->status.destination_unspecified()) {
        EXPECT_EQ(rig_.read(target, kSmall), Bytes(kSmall));
      }
    }
    const auto failed = std::ranges::find_if_not(hops_, ok);
    if (failed != hops_.end()) {
      EXPECT_EQ(failed->first->status.code(), Code::device_error);
    }
    return std::ranges::count_if(hops_, ok);
  }

  std::size_t size() const { return hops_.size(); }

 private:
  void hop(Step step, std::byte* indices = nullptr) {
    std::byte* next = rig_.allocate(step.to, Bytes(step.bytes));
    hops_.emplace_back(&rig_.add(std::move(step), {last_, next, indices}, true), next);
    last_ = next;
  }

  Rig& rig_;
  Bytes contents_ = random_bytes(kLarge, 1);
  std::byte* last_;
  std::vector<std::pair<const Task*, const std::byte*>> hops_;
};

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
  // Polling makes calls too, so there is no last one: this is well past those that start work.
  constexpr std::uint64_t kCalls = 70;
  int failed_runs = 0;
  for (std::uint64_t call = 0; call < kCalls; ++call) {
    SCOPED_TRACE(call);
    Rig rig(options());
    Relay relay(rig);
    emulation::fail_call(call);
    rig.submit();
    rig.finish();
    emulation::withdraw_faults();
    const bool failed = relay.check() < relay.size();
    EXPECT_FALSE(failed && call == kCalls - 1) << "the sweep stops too soon";
    failed_runs += failed ? 1 : 0;

    Relay again(rig);
    rig.run();
    EXPECT_EQ(again.check(), again.size());
  }
  EXPECT_GT(failed_runs, 20);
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
