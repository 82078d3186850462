#include <atomic>
#include <latch>
#include <thread>

#include "tests/support/engines.h"
#include "tests/support/statuses.h"

namespace ferry::test {
namespace {

TEST(WithoutThreads, NobodyIsCalledWhileAnotherThreadRunsTheLastShare) {
  std::atomic<int> wakes = 0;
  EngineOptions options = host_options();
  options.wake = [&] { ++wakes; };
  Engine engine(options);

  std::latch entered(1);
  std::latch released(1);
  std::atomic<bool> first = true;
  const auto holding = std::make_shared<ReductionTable>(ReductionTable{
      .name = "holding", .to_size = 8, .from_size = 8, .run_with_state = [&](auto&&...) {
        if (!first.exchange(false)) return;
        entered.count_down();
        released.wait();
      }});
  const Buffer values = engine.allocate<double>(Engine::host(), row_major(1 << 18));
  const Event event = engine.reduce(
      {.from = constant(0.0), .to = values, .with = Reduction(holding), .exclusive = true});
  const std::jthread other([&] {
    while (engine.progress()) {
    }
  });
  entered.wait();
  while (engine.progress()) {
  }
  const int before = wakes;
  EXPECT_FALSE(engine.progress());
  EXPECT_EQ(wakes, before);
  released.count_down();
  EXPECT_THAT(event.wait(), IsOk());
}

TEST(Queues, DoNotReportAsUnseenWhatWaitGave) {
  int unseen = 0;
  EngineOptions options = host_options();
  options.on_unseen_failure = [&](const Status&) { ++unseen; };
  Engine engine(options);
  Queue queue(engine);
  queue.after(engine.submit({}));
  EXPECT_FALSE(queue.wait().ok());
  EXPECT_EQ(unseen, 0);
}

}  // namespace
}  // namespace ferry::test
