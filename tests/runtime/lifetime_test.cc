// Whatever is dropped while work is in flight, and wherever a thread waits.

#include <numeric>
#include <thread>

#include "ferry/file.h"
#include "tests/channels/file/scratch_file.h"
#include "tests/support/engines.h"
#include "tests/support/statuses.h"

namespace ferry::test {
namespace {

using namespace std::chrono_literals;

/// Large enough to go to the workers.
constexpr std::int64_t kCount = 1 << 20;

class Lifetimes : public testing::Test {
 public:
  Buffer make(int first) {
    Buffer buffer = engine->allocate<int>(Engine::host(), column_major(kCount));
    std::iota(buffer.data<int>(), buffer.data<int>() + kCount, first);
    return buffer;
  }
  /// Unlike `wait`, it leaves all the work and the callbacks to the engine's own threads.
  static Status watch(const Event& event) {
    for (int naps = 0; !event.done() && naps < 600'000; ++naps) std::this_thread::sleep_for(100us);
    return event.poll().value_or(Status(Code::busy, "it hangs"));
  }

  std::optional<Engine> engine{host_options()};
};

TEST_F(Lifetimes, EverythingThatATransferNamesMayBeDroppedAtOnce) {
  UserEvent gate;
  const Buffer to = make(0);
  std::weak_ptr<void> source;
  Event event;
  {
    const Buffer from = make(7);
    const Buffer indices = make(0);
    const Buffer count = engine->allocate<int>(Engine::host(), Shape());
    *count.data<int>() = kCount - 1;
    source = from.owner();
    const Event gathered = engine->copy({.from = from.flip(0).at(indices),
                                         .to = to,
                                         .after = {gate},
                                         .late = late({.count = count})});
    const Domain ends(1, {0, 1, kCount - 1, 1});
    const Prepared add =
        engine->prepare({{.from = from, .to = to, .domain = ends, .with = sum<int>()}});
    event = engine->post(add, {.after = {gathered}});
  }
  EXPECT_FALSE(source.expired());
  gate.trigger();
  EXPECT_THAT(event.wait(), IsOk());
  EXPECT_TRUE(source.expired());
  EXPECT_EQ(to.data<int>()[0], (kCount + 6) + 7);
  EXPECT_EQ(to.data<int>()[1], kCount + 5);
  EXPECT_EQ(to.data<int>()[kCount - 1], (kCount - 1) + (kCount + 6));
}

TEST_F(Lifetimes, ATransferRunsThoughItsEventIsDropped) {
  UserEvent gate;
  UserEvent finished;
  const Buffer to = make(0);
  engine->copy({.from = make(7), .to = to, .after = {gate}}).then([&](const Status& status) {
    finished.trigger(status);
  });
  gate.trigger();
  EXPECT_THAT(watch(finished), IsOk());
  EXPECT_EQ(to.data<int>()[kCount - 1], kCount + 6);
}

TEST_F(Lifetimes, BuffersEventsAndPreparedTransfersOutliveTheirEngine) {
  UserEvent gate;
  const Buffer from = make(7);
  const Buffer to = make(0);
  const Prepared prepared = engine->prepare({{.from = from, .to = to}});
  const Event held_up = engine->post(prepared, {.after = {gate}});
  const Event merged = Event::merge({held_up, gate});
  engine.reset();
  EXPECT_THAT(held_up.wait(), FailsWith(Code::cancelled, "shut down"));
  held_up.cancel();
  EXPECT_TRUE(held_up.source_free().done());
  gate.trigger();
  EXPECT_THAT(merged.wait(), FailsWith(Code::cancelled, "shut down"));
  EXPECT_EQ(to.data<int>()[0], 0);
  engine.emplace(host_options());
  EXPECT_THAT(engine->copy({.from = from, .to = to}).wait(), IsOk());
  EXPECT_EQ(to.data<int>()[0], 7);
}

TEST_F(Lifetimes, ThreadsThatWaitAreReleasedByShutdown) {
  const UserEvent never;
  const Event event = engine->copy({.from = make(7), .to = make(0), .after = {never}});
  const auto wait = [&] { EXPECT_THAT(event.wait(), FailsWith(Code::cancelled, "shut down")); };
  const std::array waiters{std::jthread(wait), std::jthread(wait)};
  std::this_thread::sleep_for(2ms);
  engine.reset();
}

TEST_F(Lifetimes, ACallbackDuringShutdownIsRefusedFurtherWork) {
  const UserEvent never;
  int cell = 0;
  const Transfer fill{.from = constant(1), .to = view(&cell, Shape())};
  Transfer held_up = fill;
  held_up.after = {never};
  Status again;
  engine->fill(held_up).then(
      [&, dying = &*engine](const Status&) { again = dying->fill(fill).wait(); });
  engine.reset();
  EXPECT_THAT(again, FailsWith(Code::cancelled, "shutting down"));
  EXPECT_EQ(cell, 0);
}

TEST_F(Lifetimes, CallbacksOnEveryWorkerMayWaitAtOnce) {
  const Buffer from = make(7);
  std::vector<UserEvent> finished(16);
  UserEvent gate;
  for (UserEvent& one : finished) {
    engine->copy({.from = from, .to = make(0), .after = {gate}}).then([&](const Status&) {
      one.trigger(engine->copy({.from = from, .to = make(0)}).wait());
    });
  }
  gate.trigger();
  for (const UserEvent& one : finished) EXPECT_THAT(watch(one), IsOk());
}

TEST_F(Lifetimes, ACallbackOnTheFilesWorkerMayWaitForAFileAndEndTheEngine) {
  const ScratchFile scratch;
  const Buffer file = create_file(*engine, scratch.path(), kCount * sizeof(int));
  const View stored = file.view(Layout::dense(column_major(kCount), sizeof(int)));
  const Buffer back = make(0);
  UserEvent gate;
  UserEvent finished;
  engine->copy({.from = make(7), .to = stored, .after = {gate}}).then([&](const Status&) {
    const Status read = engine->copy({.from = stored, .to = back}).wait();
    engine.reset();
    finished.trigger(read);
  });
  gate.trigger();
  ASSERT_THAT(watch(finished), IsOk());
  EXPECT_EQ(back.data<int>()[kCount - 1], kCount + 6);
}

TEST_F(Lifetimes, ABuffersDeleterMayCallTheEngine) {
  int cell = 0;
  UserEvent gate;
  UserEvent finished;
  const auto deleter = [&](int* values) {
    delete[] values;
    engine->fill({.from = constant(1), .to = view(&cell, Shape())}).then([&](const Status& status) {
      finished.trigger(status);
    });
  };
  const Event event = engine->fill(
      {.from = constant(std::byte{1}),
       .to = Buffer::adopt(std::shared_ptr<int>(new int[kCount], deleter), kCount * sizeof(int)),
       .after = {gate}});
  gate.trigger();
  EXPECT_THAT(watch(finished), IsOk());
  EXPECT_THAT(event.wait(), IsOk());
  EXPECT_EQ(cell, 1);
}

}  // namespace
}  // namespace ferry::test
