#include "tests/channels/fabric/fixture.h"

namespace ferry::test {
namespace {

constexpr std::chrono::milliseconds kOwnersDeadline{1000};

class Counters : public OnProvider {};
FERRY_ON_BOTH_PROVIDERS(Counters);

TEST_P(Counters, AdvanceOnceTheDataIsVisible) {
  Engine owner(options());
  Engine sender(options());
  constexpr std::int64_t kCount = 1 << 19;
  Shared far(owner, sender, Words(kCount));
  const Counter arrived = network(owner).export_counter({network(sender).address()});
  const auto arrival = network(sender).import_counter(arrived.handle());
  Words seen(kCount);
  const Event next =
      owner.copy({.from = all_of(far.words), .to = all_of(seen), .after = {arrived.reached(3)}});
  EXPECT_TRUE(arrived.reached(0).done());

  const Words source = numbered(kCount);
  EXPECT_THAT(outcome(sender.submit({.arrival = arrival})), IsOk());
  EXPECT_THAT(outcome(owner.submit({.arrival = network(owner).import_counter(arrived.handle())})),
              IsOk());
  EXPECT_EQ(arrived.value(), 2);
  EXPECT_FALSE(next.done());
  const Event put =
      sender.copy({.from = all_of(source), .to = words_of(far.imported), .arrival = arrival});
  ASSERT_THAT(outcome(next), IsOk());
  EXPECT_TRUE(seen == source);
  EXPECT_THAT(outcome(put), IsOk());
}

TEST_P(Counters, FailWithATransferAndStayFailed) {
  Engine owner(options());
  Engine sender(options());
  std::optional<Counter> arrived = network(owner).export_counter();
  const auto arrival = network(sender).import_counter(arrived->handle());
  EXPECT_THAT(outcome(sender.submit({.arrival = arrival})), IsOk());
  const Event second = arrived->reached(2);
  UserEvent gate;
  const Event doomed = sender.submit({.after = {gate}, .arrival = arrival});
  gate.fail("no luck");
  EXPECT_THAT(outcome(doomed), FailsWith(Code::user_error, "no luck"));
  EXPECT_THAT(outcome(second), FailsWith(Code::peer_error, "no luck"));
  EXPECT_THAT(outcome(arrived->reached(1)), IsOk());
  EXPECT_THAT(outcome(arrived->reached(9)), FailsWith(Code::peer_error, "stopped at 1"));

  arrived.reset();
  EXPECT_THAT(outcome(sender.submit({.arrival = arrival})),
              FailsWith(Code::peer_error, "no longer exists"));
}

TEST_P(Counters, FailWhenASenderDiesOrFallsSilent) {
  Engine owner(options(kOwnersDeadline));
  Peer killed(options());
  Peer paused(options());
  Peer unheard(options());
  const Counter first = network(owner).export_counter();
  const Counter second = network(owner).export_counter();
  killed.ask({.verb = Order::Verb::arrive, .count = 1, .counter = first.handle()});
  paused.ask({.verb = Order::Verb::arrive, .count = 1, .counter = second.handle()});
  const NetworkAddress address = unheard.ask({.verb = Order::Verb::address}).address;
  killed.kill();
  paused.pause();
  unheard.kill();
  const Counter third = network(owner).export_counter({address});
  for (const Event& never : {first.reached(2), second.reached(2), third.reached(1)}) {
    EXPECT_THAT(outcome(never), FailsWith(Code::peer_error, "peer was lost"));
  }
}

TEST_P(Counters, OutlastASenderThatShutsDownButNotAllOfThem) {
  Engine owner(options(2 * kOwnersDeadline));
  Peer early(options());
  Peer late(options());
  const Counter arrived = network(owner).export_counter();
  late.ask({.verb = Order::Verb::arrive, .count = 1, .counter = arrived.handle()});
  early.ask({.verb = Order::Verb::arrive, .count = 1, .counter = arrived.handle()});
  const Event third = arrived.reached(3);
  const Event fourth = arrived.reached(4);
  EXPECT_EQ(early.end(), 0);
  late.ask({.verb = Order::Verb::arrive, .count = 1, .counter = arrived.handle()});
  EXPECT_EQ(late.end(), 0);
  EXPECT_THAT(outcome(third), IsOk());
  EXPECT_THAT(outcome(fourth), FailsWith(Code::peer_error, "has shut down"));
}

}  // namespace
}  // namespace ferry::test
