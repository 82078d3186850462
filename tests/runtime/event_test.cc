#include <thread>

#include "tests/support/engines.h"
#include "tests/support/statuses.h"

namespace ferry::test {
namespace {

using namespace std::chrono_literals;

TEST(Events, DefaultEventHasSucceeded) {
  EXPECT_THAT(*Event().poll(), IsOk());
  bool called = false;
  Event().then([&](const Status& status) { called = status.ok(); });
  EXPECT_TRUE(called);
}

TEST(Events, WaitTimesOutAndThenSeesAnotherThreadsTrigger) {
  UserEvent user;
  const Event event = user;
  EXPECT_FALSE(event.poll());
  EXPECT_FALSE(event.wait_for(2ms));
  EXPECT_FALSE(event.wait_for(-1s));
  const std::jthread other([&] { user.fail("no fuel"); });
  EXPECT_THAT(*event.wait_for(std::chrono::nanoseconds::max()),
              FailsWith(Code::user_error, "no fuel"));
}

TEST(Events, SecondTriggerIsRefused) {
  UserEvent user;
  user.trigger();
  EXPECT_THAT(thrown_by([&] { user.fail("late"); }), FailsWith(Code::invalid_argument, "already"));
  EXPECT_THAT(user.event().wait(), IsOk());
}

TEST(Events, MergeWaitsForAllAndGivesTheFirstFailure) {
  std::array<UserEvent, 3> users;
  const Event all = Event::merge({users[0], users[1], Event(), users[2]});
  users[2].fail("third");
  users[1].fail("second");
  EXPECT_FALSE(all.done());
  users[0].trigger();
  EXPECT_THAT(*all.poll(), FailsWith(Code::user_error, "second"));
}

class EventsOfAnEngine : public testing::Test {
 public:
  Event increment(const Events& after) {
    return engine.reduce({.from = one, .to = counter, .with = add, .after = after});
  }

  std::vector<Status> unseen;
  Engine engine{{.plugins = std::vector<std::string>(),
                 .on_unseen_failure = [this](const Status& status) { unseen.push_back(status); }}};
  int count = 0;
  Side one = constant(1);
  View counter = view(&count, Shape());
  Reduction add = sum<int>();
};

TEST_F(EventsOfAnEngine, FailurePassesDownAChainWithoutRunningIt) {
  UserEvent gate;
  const Event last = increment({increment({increment({gate})})});
  gate.fail("no fuel");
  EXPECT_EQ(last.wait().message(), "a precondition failed: no fuel");
  EXPECT_FALSE(last.wait().destination_unspecified());
  EXPECT_THAT(increment({last}).wait(), FailsWith(Code::user_error, "no fuel"));
  EXPECT_EQ(count, 0);
  EXPECT_TRUE(unseen.empty());
}

TEST_F(EventsOfAnEngine, DroppedUserEventFailsItsDependants) {
  const Event event = increment({UserEvent()});
  EXPECT_THAT(event.wait(), FailsWith(Code::cancelled, "dropped untriggered"));
}

TEST_F(EventsOfAnEngine, FailureThatNobodySawIsReportedOnce) {
  EXPECT_TRUE(engine.copy({.to = counter}).done());
  EXPECT_THAT(unseen, testing::ElementsAre(FailsWith(Code::invalid_argument, "`from` is not set")));
}

TEST_F(EventsOfAnEngine, ExceptionFromACallbackIsReported) {
  UserEvent gate;
  increment({gate}).then([](const Status&) { throw std::runtime_error("oops"); });
  gate.trigger();
  EXPECT_THAT(unseen, testing::ElementsAre(FailsWith(Code::user_error, "a callback threw: oops")));
}

TEST_F(EventsOfAnEngine, LongChainsAndWideMergesDoNotGrowTheStack) {
  constexpr int kLength = 300'000;
  UserEvent gate;
  Event last = gate;
  std::vector<Event> all(kLength);
  for (Event& event : all) event = last = increment({last});
  const Event merged = Event::merge(std::exchange(all, {}));
  gate.trigger();
  EXPECT_THAT(merged.wait(), IsOk());
  EXPECT_EQ(count, kLength);

  std::function<void(const Status&)> again = [&](const Status&) {
    if (count < 2 * kLength) increment({}).then(again);
  };
  again({});
  EXPECT_EQ(count, 2 * kLength);
}

TEST_F(EventsOfAnEngine, CallbackThatWaitsForATransferIsNotInterruptedByTheNext) {
  std::vector<int> large(1 << 20);
  UserEvent gate;
  std::string order;
  gate.event().then([&](const Status&) {
    const View all = view(large.data(), column_major(large.size()));
    order += engine.fill({.from = one, .to = all}).wait().ok() ? "first " : "failed ";
  });
  gate.event().then([&](const Status&) { order += "second"; });
  gate.trigger();
  EXPECT_EQ(order, "first second");
}

TEST_F(EventsOfAnEngine, CallbackMayWaitForALaterCallback) {
  UserEvent first;
  UserEvent second;
  Status seen(Code::busy, "");
  first.event().then([&](const Status&) { seen = increment({second}).wait(); });
  first.event().then([&](const Status&) { second.trigger(); });
  first.trigger();
  EXPECT_THAT(seen, IsOk());
  EXPECT_EQ(count, 1);
}

}  // namespace
}  // namespace ferry::test
