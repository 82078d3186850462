// Second processes that sleep, die, stop and go on.

#include <fstream>

#include "tests/channels/fabric/fixture.h"

namespace ferry::test {
namespace {

using testing::Each;

constexpr std::chrono::milliseconds kPeersDeadline{1500};

/// A region of a second process.
struct Far {
  Far(Engine& engine, const EngineOptions& options, std::int64_t words)
      : peer(options),
        region(peer.export_region(8 * words)),
        imported(network(engine).import_region(region.region)) {}

  Words read() {
    Words words(imported.size() / 8);
    peer.read(region.number, std::as_writable_bytes(std::span(words)));
    return words;
  }

  Peer peer;
  Answer region;
  Buffer imported;
};

Status ping(Engine& engine, const Buffer& far) {
  std::uint64_t word = 0;
  return outcome(
      engine.copy({.from = words_of(far).slice({0, 1}), .to = view(&word, row_major(1))}));
}

class Peers : public OnProvider {};
FERRY_ON_BOTH_PROVIDERS(Peers);

// libfabric#2718
TEST_P(Peers, ServeWhileTheirApplicationSleeps) {
  Engine engine(options());
  constexpr std::int64_t kWords = 1 << 19;
  Far far(engine, options(), kWords);
  const Words source = numbered(kWords);
  const View theirs = words_of(far.imported);
  Words back(kWords);
  const Event word =
      engine.copy({.from = all_of(source).slice({0, 1}), .to = theirs.slice({0, 1})});
  const Event put = engine.copy({.from = all_of(source), .to = theirs, .after = {word}});
  ASSERT_THAT(outcome(engine.copy({.from = theirs, .to = all_of(back), .after = {put}})), IsOk());
  EXPECT_TRUE(back == source && far.read() == source);
}

// libfabric#7441
TEST_P(Peers, ThatAreKilledFailTheirTransfersAndNoOthers) {
  Engine engine(options(kPeersDeadline));
  constexpr std::int64_t kWords = 8 << 20;
  Far doomed(engine, options(), kWords);
  Far bystander(engine, options(), 1 << 16);
  ASSERT_THAT(ping(engine, doomed.imported), IsOk());
  const Words source(kWords, 1);
  const View theirs = words_of(doomed.imported);
  // However fast they go, one of these is under way at the end.
  Event last = engine.copy({.from = all_of(source), .to = theirs});
  const Event first = last;
  for (int i = 0; i < 1000; ++i) {
    last = engine.copy({.from = all_of(source), .to = theirs, .after = {last}});
  }
  ASSERT_THAT(outcome(first), IsOk());
  doomed.peer.kill();
  const Event more =
      engine.copy({.from = all_of(source).slice({0, 512}), .to = theirs.slice({0, 512})});
  const Transfer other{.from = all_of(source).slice({0, 1 << 16}),
                       .to = words_of(bystander.imported)};
  for (const auto end = std::chrono::steady_clock::now() + kPatience;
       !last.done() && std::chrono::steady_clock::now() < end; std::this_thread::sleep_for(2ms)) {
    ASSERT_THAT(outcome(engine.copy(other)), IsOk());
  }
  EXPECT_THAT(outcome(last), FailsWith(Code::peer_error, "precondition failed"));
  EXPECT_THAT(outcome(more), FailsWith(Code::peer_error, "peer was lost"));
  Words local(4);
  EXPECT_THAT(outcome(engine.fill({.from = constant(1UL), .to = all_of(local)})), IsOk());
  EXPECT_THAT(outcome(engine.copy(other)), IsOk());
}

TEST_P(Peers, ThatPausePastTheDeadlineTouchNothingHereWhenTheyResume) {
  Engine engine(options(kPeersDeadline));
  constexpr std::int64_t kWords = 1 << 20;
  Far far(engine, options(), 3 * kWords);
  const auto third = [&](std::int64_t n) {
    return words_of(far.imported).slice({n * kWords, (n + 1) * kWords});
  };
  Words source(kWords, 1);
  Words got(kWords);
  Words gathered(kWords);
  ASSERT_THAT(outcome(engine.copy({.from = third(0), .to = all_of(got)})), IsOk());
  far.peer.pause();
  const Event add = engine.reduce(
      {.from = constant(1UL), .to = third(2).slice({0, 8}), .with = sum<std::uint64_t>()});
  const Event get = engine.copy({.from = third(0), .to = all_of(got)});
  const Event put = engine.copy({.from = all_of(source), .to = third(1)});
  const Event gather =
      engine.copy({.from = even_words_of(far.imported).slice({0, kWords}), .to = all_of(gathered)});
  for (const Event& event : {add, put, gather}) {
    EXPECT_THAT(outcome(event), FailsWith(Code::peer_error, "silent"));
  }
  // On one machine, a get of one run needs nothing of the peer.
  const Code code = outcome(get).code();
  EXPECT_TRUE(code == Code::peer_error || (code == Code::ok && GetParam() == "shm"));

  constexpr std::uint64_t kLater = 0x5555'5555'5555'5555;
  for (Words* words : {&source, &got, &gathered}) std::ranges::fill(*words, kLater);
  far.peer.resume();
  EXPECT_THAT(ping(engine, far.imported), FailsWith(Code::peer_error, "silent"));
  const Buffer again = network(engine).import_region(far.region.region);
  EXPECT_THAT(ping(engine, again), IsOk());
  EXPECT_THAT(ping(engine, far.imported), IsOk());
  EXPECT_EQ(far.peer.ask({.verb = Order::Verb::revoke, .number = far.region.number}).code,
            Code::ok);
  EXPECT_LE(std::ranges::max(far.read()), 1);
  EXPECT_EQ(std::ranges::count(got, kLater) + std::ranges::count(gathered, kLater), 2 * kWords);
}

TEST_P(Peers, ThatPauseBrieflyPushBackAndLoseNothing) {
  Engine engine(options());
  Far far(engine, options(), 512);
  ASSERT_THAT(ping(engine, far.imported), IsOk());
  far.peer.pause();
  const std::uint64_t before = fabric_commands(engine);
  const Words ones(512, 1);
  std::vector<Event> adds(4000);
  for (Event& add : adds) {
    add = engine.reduce(
        {.from = all_of(ones), .to = words_of(far.imported), .with = sum<std::uint64_t>()});
  }
  EXPECT_FALSE(adds.back().wait_for(100ms));
  EXPECT_LT(fabric_commands(engine) - before, 100);
  far.peer.resume();
  ASSERT_THAT(outcome(Event::merge(adds)), IsOk());
  EXPECT_THAT(far.read(), Each(adds.size()));
}

TEST_P(Peers, ThatAreLostInsideAPutAreCutOffByARevocation) {
  Engine engine(options(kPeersDeadline));
  Engine bystander(options());
  Shared other(engine, bystander, Words(1 << 17));
  const Words ones(1 << 17, 1);
  const Transfer steady{.from = all_of(ones), .to = words_of(other.imported)};
  for (const bool killed : {true, false}) {
    Words words(1 << 21);
    Export open = network(engine).export_region(words.data(), 8 << 21, {}, Access::read_write);
    Peer peer(options());
    peer.ask({.verb = Order::Verb::put_for_ever,
              .count = killed ? 64U : 1U << 20,
              .region = open.handle()});
    ASSERT_TRUE(eventually([&] { return std::atomic_ref(words[0]).load() != 0; }));
    killed ? peer.kill() : peer.pause();

    const Event revocation = open.revoke();
    for (const auto end = std::chrono::steady_clock::now() + 2 * kPeersDeadline;
         !revocation.done() && std::chrono::steady_clock::now() < end;
         std::this_thread::sleep_for(2ms)) {
      ASSERT_THAT(outcome(bystander.copy(steady)), IsOk());
    }
    // A process on this machine that was stopped inside its own copy cannot be cut off.
    if (GetParam() == "shm" && !killed && !revocation.done()) peer.resume();
    const Status status = outcome(revocation);
    ASSERT_TRUE(status.ok() || (GetParam() == "shm" && !killed)) << status.message();
    if (status.ok()) std::ranges::fill(words, 0);
    peer.resume();
    peer.end();
    EXPECT_TRUE(!status.ok() || std::ranges::max(words) == 0);
    EXPECT_THAT(outcome(bystander.copy(steady)), IsOk());
  }
}

TEST(SharedMemory, LeavesNoFileBehindAKilledPeer) {
  Engine engine(network_options("shm"));
  Far far(engine, network_options("shm"), 1);
  ASSERT_THAT(ping(engine, far.imported), IsOk());
  std::ifstream maps("/proc/" + std::to_string(far.peer.process()) + "/maps");
  int files = 0;
  for (std::string line; std::getline(maps, line);) {
    if (line.find("/dev/shm/") == std::string::npos) continue;
    ++files;
    EXPECT_THAT(line, testing::EndsWith("(deleted)"));
  }
  EXPECT_EQ(files, 2);
}

}  // namespace
}  // namespace ferry::test
