#include <gtest/gtest.h>

#include <cstring>
#include <stdexcept>
#include <thread>

#include "channels/host/pace.h"
#include "tests/channels/host/rig.h"

namespace ferry::host::test {
namespace {

constexpr Memory kPinned{1};
constexpr Memory kDevice{2};

class HostChannel : public testing::Test {
 protected:
  Step copy_of(std::int64_t bytes) {
    const Nest nest{rig_.add({0, bytes}), rig_.add({0, bytes}), bytes};
    return {.shape = Pairs{.nests = {nest}}, .bytes = bytes, .transfer_bytes = bytes};
  }

  Random random_{1};
  Rig rig_{random_};
  IdleWorkers workers_{4, false};
  std::unique_ptr<Channel> channel_ = test_channel(workers_);
  std::vector<Task*> finished_;
};

TEST_F(HostChannel, QuotesOnlyForMemoriesThatTheCpuReaches) {
  EXPECT_TRUE(channel_->quote({.shape = Pairs{}, .from = kPinned, .to = kPinned}));
  EXPECT_FALSE(channel_->quote({.shape = Pairs{}, .from = kDevice}));
  EXPECT_FALSE(channel_->quote({.shape = Pairs{}, .to = kDevice}));
  EXPECT_TRUE(channel_->quote({.shape = Fill{}, .from = kDevice}));
  const Lookup on_device{.memory = kDevice, .target = std::make_shared<Target>()};
  EXPECT_FALSE(channel_->quote({.shape = Indirect{.gather = on_device}}));
  EXPECT_FALSE(channel_->quote({.shape = Indirect{.scatter = on_device}}));
}

TEST_F(HostChannel, DeclinesAReductionWithNoHostCode) {
  EXPECT_FALSE(
      channel_->quote({.shape = Pairs{}, .reduction = std::make_shared<ReductionTable>()}));
}

TEST_F(HostChannel, QuotesReflectShortRunsAndWorkers) {
  const auto busy = [](std::size_t count, const Nest& nest) {
    IdleWorkers workers(count, false);
    const Step step{.shape = Pairs{.nests = {nest}}, .bytes = nest.bytes()};
    return test_channel(workers)->quote(step).value_or(Quote{}).busy_microseconds;
  };
  const Nest dense{.element = 64 << 20};
  const Nest column{.element = 4, .axes = {{16 << 20, 4096, 4}}};
  EXPECT_GT(busy(4, column), 4 * busy(4, dense));
  EXPECT_GT(busy(1, column), 8 * busy(16, column));
}

TEST_F(HostChannel, RunsOnlySmallTasksAtOnce) {
  const Step large = copy_of(1 << 20);
  Task task = rig_.task(large);
  EXPECT_FALSE(channel_->run_at_once(task));
  EXPECT_TRUE(rig_.agrees(copy_of(4096), {},
                          [&](Task& small) { EXPECT_TRUE(channel_->run_at_once(small)); }));
  EXPECT_EQ(channel_->commands(), 0);
}

TEST_F(HostChannel, RunsLargerTasksAtOnceWithWorkersThatAreAwake) {
  workers_.awake = true;
  EXPECT_TRUE(rig_.agrees(copy_of(1 << 20), {},
                          [&](Task& task) { EXPECT_TRUE(channel_->run_at_once(task)); }));
  const Step large = copy_of(16 << 20);
  Task task = rig_.task(large);
  EXPECT_FALSE(channel_->run_at_once(task));
}

TEST(HostPace, TurnsTasksAwayAfterSetbacksInARowAndThenTriesAgain) {
  Pace pace;
  for (std::int64_t n = 0; n < 10 * kSharing.setbacks; ++n) {
    ASSERT_TRUE(pace.admits());
    pace.note(n % kSharing.setbacks != kSharing.setbacks - 1);
  }
  for (std::int64_t n = 0; n < kSharing.setbacks; ++n) pace.note(true);
  for (std::int64_t n = 0; n < kSharing.tasks_turned_away; ++n) ASSERT_FALSE(pace.admits());
  EXPECT_TRUE(pace.admits());
}

TEST(HostDemand, AsksForWorkersOnlyForAQuickStreakFromOneCore) {
  const std::chrono::nanoseconds gap(kSharing.demand_gap_ns);
  const auto asks = [](std::size_t places, std::chrono::nanoseconds step) {
    Demand demand;
    std::int64_t count = 0;
    for (std::int64_t n = 0; n < 3 * kSharing.demand_streak; ++n) {
      count += demand.note(n % places, std::chrono::steady_clock::time_point(n * step)) ? 1 : 0;
    }
    return count;
  };
  EXPECT_EQ(asks(1, gap / 2), 3);
  EXPECT_EQ(asks(1, gap * 2), 0);
  EXPECT_EQ(asks(2, gap / 2), 0);
}

TEST_F(HostChannel, SaysWhenThereIsWorkToSpare) {
  EXPECT_EQ(channel_->progress(finished_), Activity::idle);
  const Step step = copy_of(16 << 20);
  Task task = rig_.task(step);
  channel_->accept(std::array{&task}, false);
  int shares = 1;
  for (; channel_->progress(finished_) == Activity::spare; ++shares) EXPECT_TRUE(finished_.empty());
  EXPECT_GE(shares, 4);
  EXPECT_EQ(finished_, std::vector{&task});
  EXPECT_EQ(channel_->progress(finished_), Activity::idle);
  EXPECT_EQ(channel_->commands(), 1);
}

TEST_F(HostChannel, AnUrgentTaskOvertakesOneUnderWay) {
  const Step bulk_step = copy_of(16 << 20);
  const Step urgent_step = copy_of(64);
  Task bulk = rig_.task(bulk_step);
  Task urgent = rig_.task(urgent_step);
  channel_->accept(std::array{&bulk}, false);
  channel_->progress(finished_);
  channel_->accept(std::array{&urgent}, true);
  channel_->progress(finished_);
  EXPECT_EQ(finished_, std::vector{&urgent});
  finish(*channel_, 1, 2);
}

TEST_F(HostChannel, ManyThreadsReturnEachOfManyTasksOnce) {
  std::vector<Step> steps;
  steps.reserve(24);
  for (int n = 0; n < 24; ++n) steps.push_back(copy_of(random_.pick({100, 600'000, 1'500'000})));
  std::vector<Task> tasks;
  tasks.reserve(steps.size());
  for (const Step& step : steps) tasks.push_back(rig_.task(step));
  std::thread submitter([&] {
    for (Task& task : tasks) channel_->accept(std::array{&task}, task.step->bytes == 100);
  });
  finish(*channel_, tasks.size(), 3);
  submitter.join();
  EXPECT_EQ(channel_->progress(finished_), Activity::idle);
  for (const Step& step : steps) {
    const Nest& nest = std::get<Pairs>(step.shape).nests[0];
    EXPECT_EQ(std::memcmp(rig_.bytes(nest.to).data(), rig_.bytes(nest.from).data(), step.bytes), 0);
  }
}

TEST_F(HostChannel, HasNoRoomWhileItsWorkersHavePlentyToDo) {
  const Step step = copy_of(16 << 20);
  Task task = rig_.task(step);
  EXPECT_GE(channel_->room(false), 4);
  channel_->accept(std::array{&task}, false);
  EXPECT_EQ(channel_->room(false), 0);
  EXPECT_GE(channel_->room(true), 4);
  while (channel_->room(false) == 0) channel_->progress(finished_);
  EXPECT_TRUE(finished_.empty());
  finish(*channel_, 1, 1);
}

TEST_F(HostChannel, AReductionThatThrowsFailsItsTask) {
  Step step = copy_of(1);
  step.reduction = std::make_shared<ReductionTable>(ReductionTable{
      .to_size = 1, .from_size = 1, .run = [](auto...) { throw std::runtime_error("no sum"); }});
  Task task = rig_.task(step);
  channel_->accept(std::array{&task}, false);
  finish(*channel_, 1, 1);
  EXPECT_EQ(task.status.code(), Code::user_error);
  EXPECT_EQ(task.status.message(), "the reduction threw: no sum");
  EXPECT_TRUE(task.status.destination_unspecified());
}

}  // namespace
}  // namespace ferry::host::test
