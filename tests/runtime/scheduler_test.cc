// Order, batching, cancellation and shutdown, on a channel that moves only when it is told to.

#include <numeric>
#include <thread>

#include "tests/runtime/manual_plugin.h"
#include "tests/support/statuses.h"

namespace ferry::test {
namespace {

using testing::ElementsAre;

class Scheduling : public testing::Test {
 public:
  Scheduling() { start({}); }

  void start(EngineOptions options) {
    options.plugins = {"libferry-test-plugin.so"};
    options.on_unseen_failure = [](const Status&) {};
    engine = std::make_unique<Engine>(options);
    manual = engine->extension<Manual>(engine->device(0));
    cells = engine->allocate<int>(engine->device(0), column_major(64));
    cell(0) = 42;
  }

  int& cell(std::int64_t i) const { return cells.data<int>()[i]; }
  Event copy(std::int64_t from, std::int64_t to, const Events& after = {}, int priority = 0) const {
    return engine->copy({.from = cells.slice({from, from + 1}),
                         .to = cells.slice({to, to + 1}),
                         .after = after,
                         .priority = priority});
  }
  /// The cells written by the tasks that have reached the channel, once there are `count`.
  std::vector<std::int64_t> accepted(std::size_t count = 0) const {
    for (;; std::this_thread::yield()) {
      const std::lock_guard guard(manual->mutex);
      if (manual->accepted.size() < count) continue;
      std::vector<std::int64_t> numbers;
      for (const void* to : manual->accepted)
        numbers.push_back(static_cast<const int*>(to) - &cell(0));
      return numbers;
    }
  }

  std::unique_ptr<Engine> engine;
  Manual* manual = nullptr;
  Buffer cells;
};

TEST_F(Scheduling, HigherPriorityGoesFirstAndEqualsKeepTheirOrder) {
  manual->room = 0;
  const Event all = Event::merge(
      {copy(0, 1, {}, -1), copy(0, 2), copy(0, 3, {}, 5), copy(0, 4), copy(0, 5, {}, 1)});
  EXPECT_FALSE(all.wait_for(std::chrono::milliseconds(20)));
  manual->room = 1;
  EXPECT_THAT(all.wait(), IsOk());
  EXPECT_THAT(accepted(), ElementsAre(3, 5, 2, 4, 1));
}

TEST_F(Scheduling, RequestsThatArriveWhileTheChannelIsFullShareABatch) {
  manual->room = 0;
  std::vector<Event> events;
  for (int i = 1; i <= 50; ++i) events.push_back(copy(0, i));
  manual->room = 1000;
  EXPECT_THAT(Event::merge(events).wait(), IsOk());
  // The worker may have emptied the inbox just before the last ones and the room came.
  EXPECT_LE(manual->batches.size(), 2);
}

TEST_F(Scheduling, ChainReachesAnInOrderChannelBeforeItsFirstLinkEnds) {
  manual->running = false;
  const Event last = copy(2, 3, {copy(1, 2, {copy(0, 1)})});
  EXPECT_THAT(accepted(3), ElementsAre(1, 2, 3));
  EXPECT_FALSE(last.done());
  manual->running = true;
  EXPECT_THAT(last.wait(), IsOk());
  EXPECT_EQ(cell(3), 42);
}

TEST_F(Scheduling, DependantStaysBehindWhatAnotherThreadSubmitted) {
  for (int round = 1; round <= 200; ++round) {
    cell(0) = round;
    Event first;
    std::jthread([&] { first = copy(0, 1); }).join();
    ASSERT_THAT(copy(1, 2, {first}).wait(), IsOk());
    ASSERT_EQ(cell(2), round);
  }
}

TEST_F(Scheduling, WorkQueuedBehindAFailureDoesNotRun) {
  // With room for one, the followers are still in the lane when the failure comes back.
  for (const std::size_t room : {1, 1000}) {
    manual->room = 0;
    manual->poisoned = &cell(1);
    const Event first = copy(0, 1);
    const Event last = copy(0, 3, {copy(0, 2, {first})});
    const Event unrelated = copy(4, 5, {copy(0, 4)});
    manual->room = room;
    EXPECT_THAT(last.wait(), FailsWith(Code::device_error, "a precondition failed: poisoned"));
    EXPECT_TRUE(first.wait().destination_unspecified());
    EXPECT_EQ(cell(2) + cell(3), 0);
    EXPECT_THAT(unrelated.wait(), IsOk());
    EXPECT_EQ(std::exchange(cell(5), 0), 42);
  }
}

TEST_F(Scheduling, CancelledWorkAndItsDependantsDoNotRun) {
  manual->room = 0;
  UserEvent never;
  const Event queued = copy(0, 1);
  const Event follower = copy(0, 2, {queued});
  const Event held_up = copy(0, 3, {never});
  const Event other = copy(0, 4);
  queued.cancel();
  held_up.cancel();
  EXPECT_THAT(*held_up.poll(), FailsWith(Code::cancelled, "cancelled"));
  manual->room = 1000;
  EXPECT_THAT(follower.wait(), FailsWith(Code::cancelled, "a precondition failed"));
  EXPECT_FALSE(queued.wait().destination_unspecified());
  EXPECT_THAT(other.wait(), IsOk());
  never.trigger();
  EXPECT_THAT(accepted(), ElementsAre(4));
}

TEST_F(Scheduling, WorkThatAChannelGaveUpIsNeverCalledUntouched) {
  start({.max_in_flight = 2});
  manual->gives_up = true;
  EXPECT_THAT(copy(0, 1).wait(), IsOk());
  manual->room = 0;
  UserEvent gate;
  const std::array queued{copy(0, 2), copy(0, 3, {gate})};
  gate.trigger();
  const Status refused = copy(0, 4).wait();
  EXPECT_EQ(refused.code(), Code::busy);
  EXPECT_TRUE(refused.destination_unspecified());
  for (const Event& event : queued) event.cancel();
  for (const Event& event : queued) {
    EXPECT_THAT(event.wait(), FailsWith(Code::cancelled, "unspecified"));
  }
}

TEST_F(Scheduling, FullEngineRefusesAtOnceAndTellsWhenThereIsRoom) {
  start({.max_in_flight = 2});
  manual->running = false;
  const Event both = Event::merge({copy(0, 1), copy(0, 2)});
  EXPECT_THAT(*copy(0, 3).poll(), FailsWith(Code::busy, "2 transfers are in flight"));
  const Event room = engine->room();
  EXPECT_FALSE(room.done());
  manual->running = true;
  EXPECT_THAT(room.wait(), IsOk());
  EXPECT_THAT(copy(0, 3).wait(), IsOk());
}

TEST_F(Scheduling, ShutdownCompletesEveryEventOnce) {
  manual->room = 0;
  UserEvent never;
  const std::array events{copy(0, 1), copy(0, 2, {never})};
  std::atomic<int> calls = 0;
  for (const Event& event : events) event.then([&](const Status&) { ++calls; });
  engine.reset();
  EXPECT_EQ(calls, 2);
  for (const Event& event : events)
    EXPECT_THAT(*event.poll(), FailsWith(Code::cancelled, "shut down"));
  never.trigger();
  EXPECT_EQ(cell(1) + cell(2), 0);
}

TEST_F(Scheduling, DroppedBufferLivesUntilItsTransferEnds) {
  UserEvent gate;
  Buffer spare = engine->allocate<int>(engine->device(0), column_major(64));
  const View stale = spare;
  const Event event = engine->copy({.from = spare, .to = cells, .after = {gate}});
  spare = {};
  EXPECT_EQ(manual->allocations, 2);
  gate.trigger();
  EXPECT_THAT(event.wait(), IsOk());
  EXPECT_EQ(manual->allocations, 1);
  EXPECT_THAT(engine->copy({.from = stale, .to = cells}).wait(),
              FailsWith(Code::invalid_argument, "`from` is a view of a buffer that was destroyed"));
}

TEST_F(Scheduling, FloodKeepsItsOwnBuffersAndNoOthers) {
  const auto allocate = [&] { return engine->allocate<int>(engine->device(0), column_major(1)); };
  Buffer flooded = allocate();
  Buffer other = allocate();
  const View dropped = flooded;
  const std::weak_ptr<void> flooded_bytes = flooded.owner();
  const std::weak_ptr<void> other_bytes = other.owner();
  const auto copy_to = [&](const View& to, const Event& gate) {
    return engine->copy({.from = cells.slice({0, 1}), .to = to, .after = {gate}});
  };
  UserEvent early;
  UserEvent late;
  std::vector<Event> flood(100);
  std::ranges::generate(flood, [&] { return copy_to(flooded, early); });
  const Event lone = copy_to(other, late);
  UserEvent last;
  const Event straggler = copy_to(flooded, last);
  flooded = {};
  other = {};

  early.trigger();
  EXPECT_THAT(Event::merge(flood).wait(), IsOk());
  EXPECT_FALSE(flooded_bytes.expired());
  last.trigger();
  EXPECT_THAT(straggler.wait(), IsOk());
  EXPECT_TRUE(flooded_bytes.expired());
  EXPECT_THAT(copy_to(dropped, {}).wait(), FailsWith(Code::invalid_argument, "destroyed"));
  EXPECT_FALSE(other_bytes.expired());
  late.trigger();
  EXPECT_THAT(lone.wait(), IsOk());
  EXPECT_TRUE(other_bytes.expired());
}

TEST_F(Scheduling, StagedSourceIsFreeBeforeTheTransferEnds) {
  manual->running = false;
  std::vector<int> values(128);
  std::iota(values.begin(), values.end(), 0);
  const Event event = engine->copy(
      {.from = view(values.data(), Layout::strided(Box::of({64}), 4, {8})), .to = cells});
  EXPECT_THAT(event.source_free().wait(), IsOk());
  EXPECT_FALSE(event.done());
  std::ranges::fill(values, -1);
  manual->running = true;
  EXPECT_THAT(event.wait(), IsOk());
  EXPECT_EQ(cell(63), 126);
}

TEST_F(Scheduling, BulkLeavesStagingForAnUrgentTransfer) {
  constexpr std::int64_t kValues = 256 << 10;
  constexpr std::int64_t kCopies = 20;
  start({.staging_bytes = 16 << 20});
  manual->running = false;
  const std::vector<int> values(2 * kValues, 7);
  const Buffer target = engine->allocate<int>(engine->device(0), column_major(kCopies * kValues));
  const auto packed = [&](std::int64_t count) {
    return view(values.data(), Layout::strided(Box::of({count}), 4, {8}));
  };
  std::vector<Event> events;
  events.reserve(kCopies + 1);
  for (std::int64_t n = 0; n < kCopies; ++n) {
    events.push_back(engine->copy(
        {.from = packed(kValues),
         .to = view(target.data<int>() + n * kValues, column_major(kValues), engine->device(0))}));
  }
  events.push_back(engine->copy({.from = packed(64), .to = cells, .priority = 1}));
  EXPECT_TRUE(events.back().source_free().wait_for(std::chrono::seconds(60)));
  manual->running = true;
  EXPECT_THAT(Event::merge(events).wait(), IsOk());
  EXPECT_EQ(cell(63), 7);
}

TEST_F(Scheduling, ProfileTellsWhenAndWhichWay) {
  manual->room = 0;
  UserEvent gate;
  std::vector<int> values(128);
  const auto staged = std::make_shared<Profile>();
  const auto direct = std::make_shared<Profile>();
  const Event both = Event::merge(
      {engine->copy({.from = view(values.data(), Layout::strided(Box::of({8}), 4, {8})),
                     .to = cells.slice({8, 16}),
                     .after = {gate},
                     .profile = staged}),
       engine->copy({.from = cells.slice({0, 1}),
                     .to = cells.slice({1, 2}),
                     .after = {gate},
                     .profile = direct})});
  const auto opened = std::chrono::steady_clock::now();
  gate.trigger();
  const auto made_room = std::chrono::steady_clock::now();
  manual->room = 1000;
  EXPECT_THAT(both.wait(), IsOk());
  EXPECT_TRUE(std::ranges::is_sorted(std::array{direct->submitted, opened, direct->ready, made_room,
                                                direct->started, direct->done}));
  EXPECT_EQ(direct->route, "pretend > pretend");
  EXPECT_EQ(staged->route, "host > host > pretend");
  EXPECT_EQ(staged->bytes, 32);
}

TEST_F(Scheduling, CallbackOnTheChannelsOnlyWorkerMayWaitForIt) {
  manual->running = false;
  UserEvent finished;
  copy(0, 1).then([&](const Status&) { finished.trigger(copy(1, 2).wait()); });
  manual->running = true;
  EXPECT_THAT(finished.event().wait(), IsOk());
  EXPECT_EQ(cell(2), 42);
}

TEST_F(Scheduling, CallbackMayDestroyTheEngine) {
  manual->running = false;
  auto finished = std::make_shared<UserEvent>();
  copy(0, 1).then([this, finished](const Status& status) {
    engine.reset();
    finished->trigger(status);
  });
  manual->running = true;
  EXPECT_THAT(finished->event().wait(), IsOk());
}

TEST_F(Scheduling, ThreadsSubmitChainsAndCancelAtOnce) {
  std::vector<std::jthread> threads;
  threads.reserve(4);
  std::atomic<int> completed = 0;
  for (int t = 0; t < 4; ++t) {
    threads.emplace_back([&, first = 8 * t + 1] {
      for (int round = 1; round <= 300; ++round) {
        cell(first) = round;
        std::vector<Event> links{Event()};
        for (int i = 0; i < 5; ++i) links.push_back(copy(first + i, first + i + 1, {links.back()}));
        if (round % 3 == 0) links[static_cast<std::size_t>(round % 5) + 1].cancel();
        const bool ok = links.back().wait().ok();
        EXPECT_TRUE(Event::merge(links).wait().ok() == ok && (ok || round % 3 == 0));
        EXPECT_EQ(cell(first + 5) == round, ok);
        ++completed;
      }
    });
  }
  threads.clear();
  EXPECT_EQ(completed, 1200);
}

TEST(StepsOfPlugins, AreRefusedIfTheyStoreToAByteTwice) {
  Engine engine({.plugins = std::vector<std::string>{"libferry-test-plugin.so"}});
  Services& services = *engine.extension<Manual>()->services;
  for (const std::int64_t stride : {0, 2, -3}) {
    const Nest nest{.from = {0}, .to = {1}, .element = 4, .axes = {{3, 4, stride}, {2, 12, 40}}};
    EXPECT_THAT(
        [&] {
          services.plan({.shape = Pairs{{}, {nest}}});
        },
        testing::ThrowsMessage<Error>(testing::HasSubstr("overlaps itself")));
  }

  std::array<int, 4> values{1, 2, 3, 10};
  const Nest into_one{.from = {0}, .to = {0, 12}, .element = 4, .axes = {{3, 4, 0}}};
  const auto adding =
      services.plan({.shape = Pairs{{}, {into_one}}, .reduction = sum<int>().table()});
  const std::array bases{reinterpret_cast<std::byte*>(values.data())};
  EXPECT_THAT(adding->run(bases, nullptr, 0).wait(), IsOk());
  EXPECT_EQ(values[3], 16);
}

}  // namespace
}  // namespace ferry::test
