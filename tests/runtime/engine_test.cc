// Prepared transfers, queues, windows, and how the engine lives among other code.

#include <sched.h>

#include <filesystem>
#include <fstream>
#include <numeric>
#include <thread>

#include "ferry/file.h"
#include "tests/channels/file/scratch_file.h"
#include "tests/support/engines.h"
#include "tests/support/statuses.h"

namespace ferry::test {
namespace {

using testing::ElementsAre;

class Engines : public testing::Test {
 public:
  static View line(std::vector<int>& values) {
    return view(values.data(), column_major(values.size()));
  }

  Engine engine{host_options()};
  std::vector<int> a{1, 2, 3, 4};
  std::vector<int> b{0, 0, 0, 0};
  std::vector<int> c{5, 6, 7, 8};
};

TEST_F(Engines, PreparedGroupPostsOnOtherArrays) {
  const Prepared swap_halves =
      engine.prepare({{.from = line(a).slice({0, 2}), .to = line(b).slice({2, 4})},
                      {.from = line(a).slice({2, 4}), .to = line(b).slice({0, 2})}});
  EXPECT_THAT(engine.post(swap_halves).wait(), IsOk());
  EXPECT_THAT(b, ElementsAre(3, 4, 1, 2));
  EXPECT_THAT(engine.post(swap_halves, {.rebase = {{line(a), line(c)}, {line(b), line(a)}}}).wait(),
              IsOk());
  EXPECT_THAT(a, ElementsAre(7, 8, 5, 6));
}

TEST_F(Engines, RebaseMovesEveryViewWithinTheOldArray) {
  const View tail = view(a.data() + 2, column_major(2));
  const Prepared prepared = engine.prepare({{.from = constant(9), .to = tail}});
  EXPECT_THAT(engine.post(prepared, {.rebase = {{line(a), line(b)}}}).wait(), IsOk());
  EXPECT_THAT(a, ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(b, ElementsAre(0, 0, 9, 9));
}

TEST_F(Engines, GroupIsAdmittedWholeOrNotAtAll) {
  Engine small({.plugins = std::vector<std::string>(), .max_in_flight = 2});
  const Transfer add{.from = line(a), .to = line(b), .with = sum<int>()};
  const Prepared thrice = small.prepare({add, add, add});
  UserEvent gate;
  const Event first = small.post(thrice, {.after = {gate}});
  EXPECT_THAT(small.post(thrice).wait(), FailsWith(Code::busy, "in flight"));
  gate.trigger();
  EXPECT_THAT(first.wait(), IsOk());
  EXPECT_THAT(b, ElementsAre(3, 6, 9, 12));
}

TEST_F(Engines, CancellingAMergeLeavesItsInputsAlone) {
  UserEvent gate;
  const Event copied = engine.copy({.from = line(a), .to = line(b), .after = {gate}});
  Event::merge({copied}).cancel();
  gate.trigger();
  EXPECT_THAT(copied.wait(), IsOk());
}

TEST_F(Engines, ShutdownFinishesATransferThatHasBegun) {
  std::vector<int> large(1 << 22);
  std::iota(large.begin(), large.end(), 0);
  const Event event = Engine(host_options()).copy({.from = line(large).flip(0), .to = line(large)});
  EXPECT_THAT(*event.poll(), IsOk());
  EXPECT_TRUE(std::ranges::is_sorted(large, std::greater()));
}

TEST_F(Engines, SparseDomainMayCutTheRowsOfChainedIndices) {
  const std::vector<int> table{0, 1, 3, 2};
  const Side indices = view(table.data(), row_major(2, 2)).at(index_list({1, 0}));
  EXPECT_THAT(engine
                  .copy({.from = line(c).at(indices),
                         .to = view(b.data(), row_major(2, 2)),
                         .domain = Domain(2, {0, 0, 1, 1, 1, 1, 1, 1})})
                  .wait(),
              IsOk());
  EXPECT_THAT(b, ElementsAre(8, 0, 0, 6));
}

TEST_F(Engines, NoRangesSupplyNoIndices) {
  const Side none = index_list(std::vector<std::array<int, 2>>());
  EXPECT_THAT(
      engine
          .copy({.from = line(c).at_ranges(none, 4), .to = line(a), .on_bad_index = BadIndex::zero})
          .wait(),
      IsOk());
  EXPECT_THAT(a, ElementsAre(0, 0, 0, 0));
}

TEST_F(Engines, PostFindsOverlapThatPrepareDidNotSee) {
  const Prepared reverse = engine.prepare({{.from = line(a).flip(0), .to = line(b)}});
  EXPECT_THAT(engine.post(reverse, {.rebase = {{line(b), line(a)}}}).wait(), IsOk());
  EXPECT_THAT(a, ElementsAre(4, 3, 2, 1));
}

TEST_F(Engines, PostRefusesWhatDoesNotFit) {
  const Prepared prepared = engine.prepare({{.from = line(a), .to = line(b)}});
  const auto post = [&](const Rebase& rebase) {
    return engine.post(prepared, {.rebase = {rebase}}).wait();
  };
  EXPECT_THAT(post({line(a), line(c).slice({0, 3})}),
              FailsWith(Code::invalid_argument, "same layout"));
  EXPECT_THAT(post({line(c), line(a)}),
              FailsWith(Code::invalid_argument, "no prepared transfer uses"));
  EXPECT_THAT(post({line(a).slice({0, 3}), line(c).slice({0, 3})}),
              FailsWith(Code::invalid_argument, "reaches outside"));
  EXPECT_THAT(Engine(host_options()).post(prepared).wait(),
              FailsWith(Code::invalid_argument, "this engine"));
  EXPECT_THAT(b, ElementsAre(0, 0, 0, 0));
}

TEST_F(Engines, QueueKeepsOrderAndRecoversOnceAFailureIsReported) {
  Queue queue(engine);
  UserEvent gate;
  queue.after(gate);
  queue.submit({.from = line(a), .to = line(b)});
  queue.submit({.from = line(b), .to = line(c), .with = sum<int>()});
  queue.submit({.from = line(a)});
  queue.submit({.from = constant(9), .to = line(a)});
  EXPECT_FALSE(queue.tail().done());
  gate.trigger();
  EXPECT_THAT(queue.wait(), FailsWith(Code::invalid_argument, "`to` is not set"));
  EXPECT_THAT(c, ElementsAre(6, 8, 10, 12));
  EXPECT_THAT(a, ElementsAre(1, 2, 3, 4));
  queue.submit({.from = constant(9), .to = line(a)});
  EXPECT_THAT(queue.wait(), IsOk());
  EXPECT_THAT(a, ElementsAre(9, 9, 9, 9));
}

TEST_F(Engines, BlockingQueueReturnsOnlyWhenDone) {
  std::vector<int> large(1 << 22);
  EXPECT_TRUE(
      Queue(engine, Queue::Mode::blocking).submit({.from = constant(3), .to = line(large)}).done());
  EXPECT_EQ(std::ranges::count(large, 3), large.size());
}

TEST_F(Engines, WindowReadsZerosAndDropsWritesOutsideItsArray) {
  Window<int> window{.base = a.data(),
                     .rows = 2,
                     .columns = 2,
                     .pitch = 8,
                     .tile_rows = 2,
                     .tile_columns = 2,
                     .row = -1,
                     .column = 1};
  EXPECT_THAT(engine.copy({.from = window, .to = view(c.data(), row_major(2, 2))}).wait(), IsOk());
  EXPECT_THAT(c, ElementsAre(0, 0, 2, 0));
  window.order = Order::column_major;
  EXPECT_THAT(engine.fill({.from = constant(9), .to = window}).wait(), IsOk());
  EXPECT_THAT(a, ElementsAre(1, 2, 9, 4));
}

TEST_F(Engines, LateCountComesFromAPrecondition) {
  UserEvent gate;
  int count = 0;
  const View number = view(&count, Shape());
  const Event counted = engine.fill({.from = constant(2), .to = number, .after = {gate}});
  const Event moved = engine.copy({.from = line(a),
                                   .to = line(b),
                                   .after = {counted},
                                   .late = late({.count = number, .to_offset = number})});
  gate.trigger();
  EXPECT_THAT(moved.wait(), IsOk());
  EXPECT_THAT(b, ElementsAre(0, 0, 1, 2));
}

TEST_F(Engines, FillValueMayBeLargeAndNeedNotOutliveTheCall) {
  constexpr std::size_t kSize = 65'537;
  std::vector<char> array(3 * kSize);
  UserEvent gate;
  auto value = std::make_unique<std::array<char, kSize>>();
  std::iota(value->begin(), value->end(), 1);
  const Event event = engine.fill({.from = constant(*value),
                                   .to = view(array.data(), Layout::dense(column_major(3), kSize)),
                                   .after = {gate}});
  value.reset();
  gate.trigger();
  EXPECT_THAT(event.wait(), IsOk());
  for (std::size_t i = 0; i < array.size(); ++i)
    ASSERT_EQ(array[i], static_cast<char>(i % kSize + 1));
}

TEST_F(Engines, AllocationHoldsPaddingAndNegativeStrides) {
  EXPECT_EQ(
      engine.allocate(Engine::host(), Layout::array_of_structs(row_major(3), {{0, 4}}, 16)).size(),
      48);
  const Buffer backwards = engine.allocate(Engine::host(), Layout::strided(Box::of({4}), 4, {-4}));
  EXPECT_THAT(engine.copy({.from = line(a), .to = backwards}).wait(), IsOk());
  EXPECT_THAT(std::span(backwards.data<int>(), 4), ElementsAre(4, 3, 2, 1));
}

TEST_F(Engines, OneEnginesEventHoldsUpAnothers) {
  Engine other(host_options());
  std::vector<int> large(1 << 22);
  const Event filled = other.fill({.from = constant(7), .to = line(large)});
  EXPECT_THAT(
      engine.copy({.from = line(large).flip(0).slice({0, 4}), .to = line(b), .after = {filled}})
          .wait(),
      IsOk());
  EXPECT_THAT(b, ElementsAre(7, 7, 7, 7));
}

TEST_F(Engines, TransfersProgressWithNobodyWaiting) {
  std::vector<int> large(1 << 22);
  for (int round = 1; round < 20; ++round) {
    const Event event = engine.fill({.from = constant(round), .to = line(large)});
    while (!event.done()) std::this_thread::sleep_for(std::chrono::microseconds(50 * round));
    EXPECT_EQ(large.back(), round);
  }
}

/// How often the engine's threads have been given a core.
std::int64_t times_scheduled() {
  std::int64_t total = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string word;
    if (std::ifstream(task.path() / "comm") >> word; word != "ferry") continue;
    std::ifstream status(task.path() / "status");
    for (std::int64_t count = 0; status >> word;) {
      if (word == "State:" && status >> word && word != "S") return -1;
      if (word.ends_with("ctxt_switches:") && status >> count) total += count;
    }
  }
  return total;
}

TEST_F(Engines, IdleWorkersSleepAndTheCallerKeepsItsAffinity) {
  cpu_set_t before;
  cpu_set_t after;
  sched_getaffinity(0, sizeof before, &before);
  Engine other(host_options());
  std::vector<int> large(1 << 22);
  EXPECT_THAT(other.fill({.from = constant(1), .to = line(large)}).wait(), IsOk());
  sched_getaffinity(0, sizeof after, &after);
  EXPECT_TRUE(CPU_EQUAL(&before, &after));

  bool still = false;
  for (int attempt = 0; attempt < 200 && !still; ++attempt) {
    const std::int64_t count = times_scheduled();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    still = count > 0 && times_scheduled() == count;
  }
  EXPECT_TRUE(still);
}

TEST_F(Engines, AGatherThatSnapshotsSomePiecesHoldsTheOthersUntilItHasReadThem) {
  const ScratchFile scratch;
  const Buffer file = create_file(engine, scratch.path(), 8 * sizeof(int));
  const View indices = file.view<int>(row_major(4), 4 * sizeof(int));
  ASSERT_THAT(engine.fill({.from = constant(5), .to = indices}).wait(), IsOk());
  const View target = View::of_pieces({file.view<int>(row_major(4)), line(a).starting_at({4})});
  std::vector<int> picked(4);
  UserEvent gate;
  const Event event = engine.copy({.from = target.at(indices),
                                   .to = line(picked),
                                   .after = {gate},
                                   .on_bad_index = BadIndex::skip});
  const auto spoiled = std::make_shared<UserEvent>();
  event.source_free().then_at_once([this, spoiled](const Status&) {
    std::ranges::fill(a, -1);
    spoiled->trigger();
  });
  gate.trigger();
  EXPECT_THAT(spoiled->event().wait(), IsOk());
  EXPECT_THAT(event.wait(), IsOk());
  EXPECT_THAT(picked, ElementsAre(2, 2, 2, 2));
}

}  // namespace
}  // namespace ferry::test
