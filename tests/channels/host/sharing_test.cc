// Each share runs exactly once, however the threads come and go.

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <thread>
#include <vector>

#include "channels/host/board.h"
#include "channels/host/flood.h"
#include "channels/host/pace.h"
#include "channels/host/rally.h"
#include "tests/channels/host/rig.h"

namespace ferry::host::test {
namespace {

constexpr std::size_t kPlaces = 5;

/// Counts the rounds of each lane without atomics, and so notices any that overlap or repeat.
class Counting final : public Work {
 public:
  explicit Counting(Phase phase) : phase_(phase), rounds_run_(phase.lanes) {}
  Phase phase() const override { return phase_; }
  void run(std::int64_t lane, std::int64_t round) override {
    EXPECT_EQ(rounds_run_[lane]++, round);
  }
  bool is_complete() const {
    return std::ranges::count(rounds_run_, phase_.rounds) == phase_.lanes;
  }

 private:
  Phase phase_;
  std::vector<std::int64_t> rounds_run_;
};

class HostBoard : public testing::Test {
 protected:
  void open(Phase phase, bool urgent, std::size_t place, Board::Slot& slot) {
    board_.open(slot, *new Job{&task_, std::make_unique<Counting>(phase), urgent}, place);
  }

  /// Says whether there was a share.
  bool run_one(std::size_t place) {
    const std::optional<Board::Share> share = board_.claim(place, false).share;
    if (!share) return false;
    share->offer.job->run(share->lane, share->round);
    board_.note_done(*share, place);
    if (board_.close(share->offer)) {
      const std::unique_ptr<Job> job(share->offer.job);
      EXPECT_TRUE(static_cast<const Counting&>(*job->work).is_complete());
      board_.release(*share->offer.slot);
      ++closed_;
    }
    return true;
  }

  Task task_;
  Board board_{kPlaces};
  std::atomic<int> closed_ = 0;
};

TEST_F(HostBoard, ClosesEachJobOnceThoughSlotsAreReusedAndPlacesAreEmpty) {
  constexpr int kJobs = 3000;
  const auto work = [&](std::size_t place) {
    while (closed_ < kJobs) {
      if (!run_one(place)) std::this_thread::yield();
    }
  };
  const std::jthread first(work, 0);
  const std::jthread second(work, 3);
  for (int n = 0; n < kJobs; ++n) {
    const bool urgent = n % 7 == 0;
    Board::Slot* slot = nullptr;
    while ((slot = board_.reserve(urgent)) == nullptr) run_one(3);
    open(n % 3 == 0 ? Phase{1 + n % 5, 1 + n % 4} : Phase{1 + n % 13}, urgent, n % kPlaces, *slot);
    if (n % 100 < 50) run_one(3);
  }
}

TEST_F(HostBoard, KeepsSlotsForUrgentJobs) {
  while (board_.reserve(false) != nullptr) {
  }
  EXPECT_NE(board_.reserve(true), nullptr);
}

TEST_F(HostBoard, GivesAPlaceTheSameLanesWhoeverSubmits) {
  for (std::size_t submitter = 0; submitter < kPlaces; ++submitter) {
    Job job{&task_, std::make_unique<Counting>(Phase{2 * kPlaces})};
    Board board(kPlaces);
    board.open(*board.reserve(false), job, submitter);
    EXPECT_EQ(board.claim(3, false).share.value_or(Board::Share{}).lane, 6);
  }
}

TEST(HostRally, RunsEachPartOnceWhetherOrNotItsWorkerComes) {
  constexpr int kTasks = 2000;
  std::vector<int> sums(300);
  std::vector<int> ones(sums.size(), 1);
  const std::array bases{reinterpret_cast<std::byte*>(ones.data()),
                         reinterpret_cast<std::byte*>(sums.data())};
  const Nest nest{{0, 0}, {1, 0}, sizeof(int), {{std::ssize(sums), sizeof(int), sizeof(int)}}};
  const Step step{
      .shape = Pairs{.nests = {nest}},
      .reduction = std::make_shared<ReductionTable>(ReductionTable{
          .to_size = sizeof(int),
          .from_size = sizeof(int),
          .run =
              [](std::byte* to, std::int64_t, const std::byte*, std::int64_t, std::int64_t count) {
                for (int& sum : std::span(reinterpret_cast<int*>(to), count)) ++sum;
              }}),
      .bytes = nest.bytes()};
  Resources resources;
  Rally rally(kPlaces, resources);
  const auto assist = [&](const std::stop_token& stop, std::size_t place) {
    while (!stop.stop_requested()) {
      if (!rally.assist(place)) std::this_thread::yield();
    }
  };
  const std::jthread first(assist, 1);
  const std::jthread second(assist, 2);
  for (int n = 1; n <= kTasks; ++n) {
    Task task{.step = &step, .bases = bases.data()};
    ASSERT_TRUE(rally.lead(task, n % 3, 2 + n % (kPlaces - 1)));
    ASSERT_EQ(std::ranges::count(sums, n), sums.size());
  }
}

/// How many of some tasks go to the workers, if each takes `here` or else `handed_over`.
std::int64_t count_diverted(Flood& flood, Clock::time_point& now, std::int64_t tasks,
                            Clock::duration here, Clock::duration handed_over) {
  std::int64_t diverted = 0;
  for (std::int64_t n = 0; n < tasks; ++n) {
    const bool diverts = flood.diverts() && flood.keeps_diverting(now);
    if (!diverts && flood.samples()) flood.note(now, now + here);
    now += diverts ? handed_over : here;
    diverted += diverts ? 1 : 0;
  }
  return diverted;
}

TEST(HostTrials, KeepToTheQuickerWayForEachKindOfTask) {
  using namespace std::chrono_literals;
  constexpr std::int64_t kRuns = 3 * kSharing.runs_between_trials;
  Trials trials;
  const auto share_alone = [&](double effort, Clock::duration helped, Clock::duration alone) {
    std::int64_t count = 0;
    for (std::int64_t run = 0; run < kRuns; ++run) {
      Trial& trial = trials.of(effort);
      const bool goes_alone = trial.goes_alone();
      count += goes_alone ? 1 : 0;
      // Some runs are held up.
      trial.note(goes_alone ? Help::none : Help::whole, run % 3 == 0 ? 1ms
                                                        : goes_alone ? alone
                                                                     : helped);
    }
    return double(count) / kRuns;
  };
  EXPECT_LT(share_alone(900, 2us, 3us), 0.01);
  EXPECT_GT(share_alone(1700, 5us, 3us), 0.99);
  // The workers come nearer.
  share_alone(1700, 2us, 3us);
  EXPECT_LT(share_alone(1700, 2us, 3us), 0.01);
}

TEST(HostTrials, WaitForAllTheHelpToCome) {
  Trial trial;
  for (int run = 0; run < 100; ++run) {
    EXPECT_FALSE(trial.goes_alone());
    trial.note(run % 2 == 0 ? Help::none : Help::partial, std::chrono::nanoseconds(1 + run % 2));
  }
}

TEST(HostFlood, GoesToTheWorkersOnlyWhileThatIsQuicker) {
  using namespace std::chrono_literals;
  constexpr std::int64_t kTasks = 1'000'000;
  Flood flood;
  Clock::time_point now{};
  EXPECT_EQ(count_diverted(flood, now, kTasks, 100ns, 300ns), 0);
  EXPECT_GT(count_diverted(flood, now, kTasks, 900ns, 300ns), kTasks - 100);
  now += 1ms;
  EXPECT_EQ(count_diverted(flood, now, 10, 900ns, 300ns), 0);
  EXPECT_LT(count_diverted(flood, now, kTasks, 900ns, 4us), kTasks / 1000);
}

TEST(HostBins, KeepTheLastOfEqualIndicesFromBatchToBatch) {
  constexpr std::int64_t kPoints = 250'000;
  constexpr std::int64_t kTarget = 30'000;
  Random random(1);
  Rig rig(random);
  const Operand indices = rig.add({0, kPoints * 4});
  for (std::int64_t n = 0; n < kPoints; ++n) {
    const auto index = static_cast<std::int32_t>(random.between(0, kTarget + 1));
    std::memcpy(&rig.bytes(indices)[n * 4], &index, 4);
  }
  const Operand array = rig.add({0, kTarget * 8});
  const auto target = std::make_shared<Target>(Target{1, {{Box::of({kTarget}), array, {8}}}});
  const Step step{.shape = Indirect{.points = {kPoints},
                                    .nest = {.from = rig.add({0, kPoints * 8}),
                                             .to = {array.slot, 0},
                                             .element = 8,
                                             .from_walk = {8}},
                                    .scatter = Lookup{.index = indices,
                                                      .scalar = Scalar::int32,
                                                      .walk = {4},
                                                      .target = target},
                                    .counts_bad = true},
                  .repeats = true,
                  .bytes = kPoints * 8};
  EXPECT_TRUE(rig.agrees(step, {}, [](Task& task) {
    IdleWorkers workers(kSharing.least_binning_threads, false);
    const auto channel = test_channel(workers);
    channel->accept(std::array{&task}, false);
    finish(*channel, 1, 3);
  }));
}

}  // namespace
}  // namespace ferry::host::test
