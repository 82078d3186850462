// The caller's streams against transfers, on the emulation and on a GPU.

#include <atomic>
#include <cstdlib>
#include <functional>
#include <thread>

#include "tests/streams/add_one.h"
#include "tests/streams/fixture.h"

namespace ferry::test {
namespace {

using device::after;
using device::hold;
using testing::Each;

constexpr int kCount = 64;
constexpr std::chrono::milliseconds kAWhile{20};

class CallersStreams : public WithStreams {
 protected:
  Buffer numbers(Memory memory, int value) {
    Buffer made = engine_->allocate<int>(memory, row_major(kCount));
    EXPECT_THAT(outcome(engine_->fill({.from = constant(value), .to = made})), IsOk());
    return made;
  }
  std::vector<int> read(const Buffer& buffer) {
    std::vector<int> values(kCount);
    const View to = view(values.data(), row_major(kCount));
    EXPECT_THAT(outcome(engine_->copy({.from = buffer, .to = to})), IsOk());
    return values;
  }
  static void add(hipStream_t on, const Buffer& from, const Buffer& to,
                  const std::uint32_t* word = nullptr) {
    launch_add_one(on, kCount, from.data<int>(), to.data<int>(), word);
  }
  Status drained() { return outcome(after(*engine_, gpu_, stream_)); }

  /// Starts transfers that take every stream of the channel and many of its kernels, with buffers
  /// that are made and dropped meanwhile.
  Event busy_work(std::vector<int>& pageable, const Event& start = {}) {
    constexpr std::int64_t kSide = 256;
    const Shape rows = row_major(kSide, kSide);
    pageable.assign(kSide * kSide, 1);
    std::vector<Event> events;
    for (const int priority : {0, 1}) {
      const auto run = [&](Transfer transfer) {
        transfer.after = {start};
        transfer.priority = priority;
        events.push_back(engine_->submit(transfer));
      };
      const auto on = [&](Memory memory) { return engine_->allocate<int>(memory, rows); };
      const Buffer line = engine_->allocate<int>(gpu_, row_major(kSide));
      const Buffer picked = engine_->allocate<int>(gpu_, row_major(3));
      const Domain boxes(std::vector<Box>{{.lo = {0, 0}, .extents = {9, 70}},
                                          {.lo = {20, 3}, .extents = {100, 5}}});
      run({.from = on(engine_->pinned()), .to = on(gpu_)});
      run({.from = on(gpu_), .to = on(engine_->pinned())});
      run({.from = on(gpu_), .to = on(gpu_).permute({1, 0})});
      run({.from = view(pageable.data(), column_major(kSide, kSide)), .to = on(gpu_)});
      run({.from = on(gpu_), .to = on(gpu_), .domain = boxes});
      run({.from = constant(7), .to = on(gpu_)});
      run({.from = on(gpu_), .to = on(gpu_), .with = sum<int>()});
      run({.from = line.at(index_list({5, 0, 9})), .to = picked});
      run({.from = picked, .to = line.at(index_list({5, 5, 9}))});
    }
    return Event::merge(events);
  }
};

// This comes first, so that no kernel has been launched yet.
TEST_F(CallersStreams, NothingIsUsedForTheFirstTimeInAWayThatStallsBehindAHold) {
  const Buffer a = engine_->allocate<int>(engine_->pinned(), row_major(kCount));
  std::fill_n(a.data<int>(), kCount, 1);
  UserEvent finished;
  hold(*engine_, gpu_, stream_, finished, &status());
  add(stream_, a, a, &status());

  std::vector<int> pageable;
  EXPECT_THAT(outcome(busy_work(pageable)), IsOk());
  engine_->pin(pageable.data(), pageable.size() * sizeof(int));
  EXPECT_EQ(engine_->locate(pageable.data()), Engine::host()) << "it only awaits unpinning";
  EXPECT_THAT(read(numbers(gpu_, 3)), Each(3));

  EXPECT_EQ(status(), kUnwritten);
  finished.trigger();
  ASSERT_THAT(drained(), IsOk());
  EXPECT_THAT(read(a), Each(2));
  const Buffer again = engine_->pin(pageable.data(), pageable.size() * sizeof(int));
  EXPECT_EQ(engine_->locate(pageable.data()), engine_->pinned());
}

TEST_F(CallersStreams, TransfersGetPastTheMostStreamsThatMayBeHeld) {
  constexpr std::size_t kMostHeld = 8;
  constexpr std::size_t kCopiedBytes = 128 << 10;
  const Buffer a = numbers(gpu_, 0);
  const Buffer here = engine_->allocate<char>(gpu_, row_major(kCopiedBytes));
  const Buffer there = engine_->allocate<char>(engine_->pinned(), row_major(kCopiedBytes));
  std::vector<hipStream_t> many(64);
  for (hipStream_t& made : many) add(made = make_stream(), a, a);
  ASSERT_EQ(hipDeviceSynchronize(), hipSuccess);

  std::vector<int> pageable;
  for (std::size_t round = 0; round < 3; ++round) {
    UserEvent start;
    const Event moved = busy_work(pageable, start);
    std::vector<Event> ends{moved};
    for (std::size_t i = 0; i < kMostHeld; ++i) {
      hipStream_t held = many[i * kMostHeld + round];
      hold(*engine_, gpu_, held, moved);
      add(held, a, a);
      ASSERT_EQ(hipMemcpyAsync(here.data(), there.data(), kCopiedBytes, hipMemcpyDefault, held),
                hipSuccess);
      ASSERT_EQ(hipMemcpyAsync(there.data(), here.data(), kCopiedBytes, hipMemcpyDefault, held),
                hipSuccess);
      ends.push_back(after(*engine_, gpu_, held));
    }
    EXPECT_THAT(thrown_by([&] { hold(*engine_, gpu_, stream_, moved); }),
                FailsWith(Code::busy, "8 other streams"));
    start.trigger();
    ASSERT_THAT(outcome(Event::merge(ends)), IsOk());
  }
}

TEST_F(CallersStreams, KernelsAndTransfersTakeTurnsWithNoWaitOnTheHost) {
  constexpr int kRounds = 50;
  const Buffer a = numbers(gpu_, 0);
  const Buffer b = numbers(gpu_, 0);
  std::vector<int> pageable(kCount);
  const View on_host = view(pageable.data(), row_major(kCount));
  UserEvent start;
  hold(*engine_, gpu_, stream_, start);
  for (int round = 0; round < kRounds; ++round) {
    const Event down =
        engine_->copy({.from = a, .to = on_host, .after = {after(*engine_, gpu_, stream_)}});
    hold(*engine_, gpu_, stream_, engine_->copy({.from = on_host, .to = b, .after = {down}}),
         &status());
    add(stream_, b, a, &status());
  }
  start.trigger();
  ASSERT_THAT(drained(), IsOk());
  EXPECT_THAT(read(a), Each(kRounds));
}

TEST_F(CallersStreams, AnEventStandsForTheWorkThatItHadWhenNamed) {
  const Buffer a = numbers(gpu_, 1);
  const Buffer b = numbers(gpu_, 0);
  hipEvent_t mark = nullptr;
  ASSERT_EQ(hipEventCreateWithFlags(&mark, hipEventDisableTiming), hipSuccess);
  UserEvent start;
  hold(*engine_, gpu_, stream_, start);
  Event copied;
  for (int round = 0; round < 10; ++round) {  // More than there are streams to wait on events.
    add(stream_, a, a);
    ASSERT_EQ(hipEventRecord(mark, stream_), hipSuccess);
    copied = engine_->copy({.from = a, .to = b, .after = {after(*engine_, gpu_, mark)}});
    hold(*engine_, gpu_, stream_, copied);
  }
  ASSERT_EQ(hipEventDestroy(mark), hipSuccess);
  EXPECT_EQ(copied.wait_for(kAWhile), std::nullopt);
  start.trigger();
  ASSERT_THAT(outcome(copied), IsOk());
  EXPECT_THAT(read(b), Each(11));
}

TEST_F(CallersStreams, AFailedTransferReleasesTheStreamAndTellsItsKernels) {
  const Buffer a = numbers(gpu_, 1);
  const Buffer picked = engine_->allocate<int>(gpu_, row_major(1));
  const Buffer word = numbers(gpu_, 0);
  const Event bad = engine_->copy({.from = a.at(index_list({kCount})), .to = picked});
  hold(*engine_, gpu_, stream_, bad, word.data<std::uint32_t>());
  add(stream_, a, a, word.data<std::uint32_t>());
  ASSERT_THAT(drained(), IsOk());
  EXPECT_EQ(read(word).front(), static_cast<int>(Code::bad_index));
  EXPECT_THAT(read(a), Each(1));
}

TEST_F(CallersStreams, StatusesArriveInTheStreamsOrder) {
  UserEvent first;
  hold(*engine_, gpu_, stream_, first, &status(0));
  hold(*engine_, gpu_, stream_, Event(), &status(1));
  std::this_thread::sleep_for(kAWhile);
  EXPECT_EQ(status(1), kUnwritten);
  first.fail("on purpose");
  ASSERT_THAT(drained(), IsOk());
  EXPECT_EQ(status(0), static_cast<std::uint32_t>(Code::user_error));
  EXPECT_EQ(status(1), 0U);
}

TEST_F(CallersStreams, TheNullStreamCanBeHeld) {
  const Buffer a = numbers(gpu_, 0);
  UserEvent start;
  hold(*engine_, gpu_, nullptr, engine_->fill({.from = constant(4), .to = a, .after = {start}}));
  add(nullptr, a, a);
  const Event added = after(*engine_, gpu_, hipStream_t{});
  start.trigger();
  ASSERT_THAT(outcome(added), IsOk());
  EXPECT_THAT(read(a), Each(5));
}

TEST_F(CallersStreams, ACallbackMayWaitForALaterPointOfTheStream) {
  UserEvent start;
  hold(*engine_, gpu_, stream_, start);
  const Event earlier = after(*engine_, gpu_, stream_);
  const Event later = after(*engine_, gpu_, stream_);
  const auto seen = std::make_shared<UserEvent>();
  earlier.then([later, seen](const Status&) { seen->trigger(outcome(later)); });
  start.trigger();
  EXPECT_THAT(outcome(*seen), IsOk());
}

TEST_F(CallersStreams, ReleasingDoesNotDependOnWhereCallbacksRun) {
  EngineOptions chosen = options();
  chosen.run_callback = [](const std::function<void()>& /*never_run*/) {};
  engine_ = std::make_unique<Engine>(chosen);
  const Buffer a = numbers(gpu_, 0);
  UserEvent start;
  hold(*engine_, gpu_, stream_, engine_->fill({.from = constant(4), .to = a, .after = {start}}));
  start.trigger();
  EXPECT_THAT(drained(), IsOk());
}

TEST_F(CallersStreams, AnEngineWithoutThreadsWatchesFromProgress) {
  std::atomic<bool> woken = false;
  EngineOptions chosen = options();
  chosen.wake = [&] { woken = true; };
  engine_ = std::make_unique<Engine>(chosen);
  const Buffer a = engine_->allocate<int>(engine_->pinned(), row_major(kCount));
  const Buffer b = engine_->allocate<int>(gpu_, row_major(kCount));
  std::fill_n(a.data<int>(), kCount, 0);

  add(stream_, a, a);
  const Event added = after(*engine_, gpu_, stream_);
  hold(*engine_, gpu_, stream_, engine_->copy({.from = a, .to = b, .after = {added}}));
  add(stream_, b, a);
  const Event end = after(*engine_, gpu_, stream_);
  std::this_thread::sleep_for(kAWhile);
  EXPECT_FALSE(added.done());
  while (woken.exchange(false)) {
    while (engine_->progress()) std::this_thread::yield();
  }
  ASSERT_TRUE(end.done());
  EXPECT_EQ(a.data<int>()[0], 2);
  engine_.reset();
}

TEST_F(CallersStreams, ShutdownCancelsWhatIsOutstanding) {
  const Buffer a = numbers(gpu_, 0);
  UserEvent never;
  hold(*engine_, gpu_, stream_, never, &status(0));
  const Event reached = after(*engine_, gpu_, stream_);
  const Event filled = engine_->fill({.from = constant(1), .to = a, .after = {reached}});
  hold(*engine_, gpu_, stream_, filled, &status(1));
  engine_.reset();
  ASSERT_EQ(hipStreamSynchronize(stream_), hipSuccess);
  EXPECT_EQ(outcome(reached).code(), Code::cancelled);
  EXPECT_EQ(outcome(filled).code(), Code::cancelled);
  EXPECT_EQ(status(0), static_cast<std::uint32_t>(Code::cancelled));
  EXPECT_EQ(status(1), static_cast<std::uint32_t>(Code::cancelled));
  never.trigger();
}

TEST_F(CallersStreams, ACallbackMayEndTheEngine) {
  UserEvent start;
  hold(*engine_, gpu_, stream_, start);
  const auto ended = std::make_shared<UserEvent>();
  after(*engine_, gpu_, stream_).then([this, ended](const Status&) {
    engine_.reset();
    ended->trigger();
  });
  start.trigger();
  EXPECT_THAT(outcome(*ended), IsOk());
}

TEST_F(CallersStreams, RefusalsHoldNothing) {
  const UserEvent never;
  const auto refusal = [&](Memory memory, std::uint32_t* word) {
    return thrown_by([&] { hold(*engine_, memory, stream_, never, word); });
  };
  std::uint32_t pageable = 0;
  EXPECT_THAT(refusal(gpu_, &pageable), FailsWith(Code::invalid_argument, "`status`"));
  EXPECT_THAT(refusal(engine_->pinned(), nullptr), FailsWith(Code::invalid_argument, "\"pinned\""));
  EXPECT_THAT(outcome(after(*engine_, Engine::host(), stream_)),
              FailsWith(Code::invalid_argument, "\"host\""));
  EXPECT_THAT(outcome(after(*engine_, gpu_, hipEvent_t{})),
              FailsWith(Code::invalid_argument, "null"));

  unsetenv(kCudaHoldSettings[1].name);
  unsetenv(kAmdHoldSettings[1].name);
  EXPECT_THAT(refusal(gpu_, nullptr), FailsWith(Code::unsupported, "allow_holds"));
  EXPECT_THAT(drained(), IsOk());
  device::allow_holds();
}

}  // namespace
}  // namespace ferry::test
