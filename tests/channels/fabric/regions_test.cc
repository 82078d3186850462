// Exports, imports and their transfers, between two engines of one process.

#include <dlfcn.h>
#include <sched.h>

#include <csignal>
#include <cstring>

#include "tests/channels/fabric/fixture.h"
#include "tests/conformance/combiners.h"

namespace ferry::test {
namespace {

using testing::Each;
using testing::HasSubstr;

class Regions : public OnProvider {
 protected:
  Status run(const Transfer& transfer) { return outcome(client_.submit(transfer)); }

  Engine owner_{options()};
  Engine client_{options()};
};
FERRY_ON_BOTH_PROVIDERS(Regions);

TEST_P(Regions, LargeTransfersOfEveryWayAreExact) {
  constexpr std::int64_t kRows = 600;
  constexpr std::int64_t kRow = 2500;
  Shared far(owner_, client_, Words(kRows * kRow));
  const View grid = far.imported.view<std::uint64_t>(row_major(kRows, kRow));
  const Words source = numbered(kRows * kRow);
  // One run, long runs, short runs, and single words that change their order.
  for (const auto& [columns, turned] :
       {std::pair{kRow, false}, {2400, false}, {900, false}, {kRow, true}}) {
    std::ranges::fill(far.words, 0);
    const Shape shape = turned ? column_major(kRows, columns) : row_major(kRows, columns);
    const View part = grid.slice({0, kRows}, {0, columns});
    ASSERT_THAT(run({.from = view(source.data(), shape), .to = part}), IsOk());
    Words expected(kRows * kRow);
    const View same = view(expected.data(), row_major(kRows, kRow)).slice({0, kRows}, {0, columns});
    ASSERT_THAT(run({.from = view(source.data(), shape), .to = same}), IsOk());
    EXPECT_TRUE(far.words == expected) << columns;
    Words back(kRows * columns);
    ASSERT_THAT(run({.from = part, .to = view(back.data(), shape)}), IsOk());
    EXPECT_TRUE(back == numbered(kRows * columns)) << columns;
  }
  EXPECT_THAT(client_.explain({.from = all_of(source), .to = words_of(far.imported)}),
              HasSubstr("RMA"));
}

TEST_P(Regions, AnEngineWithOneCorePacksAndUnpacksLongTransfers) {
  constexpr std::int64_t kRows = 20'000;
  EngineOptions cramped = options();
  cramped.cores = {static_cast<unsigned>(sched_getcpu())};
  Engine owner(cramped);
  Engine client(cramped);
  Shared far(owner, client, Words(kRows * 32));
  const auto part = [](const View& grid) { return grid.slice({0, kRows}, {0, 30}); };
  const View theirs = part(far.imported.view<std::uint64_t>(row_major(kRows, 32)));
  Words source = numbered(kRows * 32);
  Words back(kRows * 32);
  const auto mine = [&](Words& words) { return part(view(words.data(), row_major(kRows, 32))); };
  ASSERT_THAT(outcome(client.copy({.from = mine(source), .to = theirs})), IsOk());
  ASSERT_THAT(outcome(client.copy({.from = theirs, .to = mine(back)})), IsOk());
  for (std::int64_t i = 0; i < kRows * 32; ++i) source[i] *= i % 32 < 30 ? 1 : 0;
  EXPECT_TRUE(far.words == source);
  EXPECT_TRUE(back == source);
}

// On shm the owner falls asleep and wakes again, so the runs go both ways that they can.
TEST_P(Regions, SmallRunsBackToBackSeeOneAnother) {
  Shared far(owner_, client_, Words(700));
  for (std::int64_t round = 0; round < 1500; ++round) {
    const std::int64_t count = 1 + round * 37 % 600;
    const View part = words_of(far.imported).slice({round % 100, round % 100 + count});
    const Words source = numbered(count, 1000 * round);
    Words back(count);
    ASSERT_THAT(run({.from = all_of(source), .to = part}), IsOk());
    ASSERT_THAT(run({.from = part, .to = all_of(back)}), IsOk());
    ASSERT_TRUE(back == source) << round;
  }
}

TEST_P(Regions, ManyBoxesAreSentAgainOnceTheOwnerHasForgottenThem) {
  constexpr std::int64_t kBoxes = 100'000;
  std::vector<Box> boxes;
  for (std::int64_t i = 0; i < kBoxes; ++i) boxes.push_back({{5 * i}, {1 + i % 3}});
  const Domain domain(boxes);
  Shared far(owner_, client_, Words(5 * kBoxes));
  for (std::uint64_t round = 1; round <= 3; ++round) {
    const Words source = numbered(5 * kBoxes, round);
    if (round == 3) network(owner_).accept_reduction(conformance::host_combiners()[0].reduction);
    ASSERT_THAT(run({.from = all_of(source), .to = words_of(far.imported), .domain = domain}),
                IsOk());
    Words expected = source;
    for (std::int64_t i = 0; i < 5 * kBoxes; ++i) expected[i] *= i % 5 <= i / 5 % 3 ? 1 : 0;
    EXPECT_TRUE(far.words == expected);
  }
}

TEST_P(Regions, TheLastOfEqualIndicesWinsAcrossRequests) {
  constexpr std::int64_t kPoints = 300'000;
  Shared far(owner_, client_, Words(100));
  std::vector<std::int32_t> indices(kPoints);
  for (std::int32_t i = 0; i < kPoints; ++i) indices[i] = i % 100;
  const Words source = numbered(kPoints);
  ASSERT_THAT(run({.from = all_of(source), .to = words_of(far.imported).at(all_of(indices))}),
              IsOk());
  EXPECT_EQ(far.words, numbered(100, kPoints - 99));
}

TEST_P(Regions, PagesAreGatheredAndMissingOnesReadAsZeros) {
  constexpr std::int64_t kPage = 4096;
  Shared far(owner_, client_, numbered(4 * kPage), Access::read);
  Words got(3 * kPage, 7);
  const View pages = far.imported.view<std::uint64_t>(row_major(4, kPage));
  ASSERT_THAT(run({.from = pages.at(index_list({3, 9, 0})),
                   .to = view(got.data(), row_major(3, kPage)),
                   .on_bad_index = BadIndex::zero}),
              IsOk());
  EXPECT_EQ(got[0], 3 * kPage + 1);
  EXPECT_THAT(std::span(got).subspan(kPage, kPage), Each(0));
  EXPECT_EQ(got.back(), kPage);
}

TEST_P(Regions, SmallTransfersShareMessagesAndEveryReductionCountsOnce) {
  constexpr std::uint64_t kCount = 5000;
  Shared far(owner_, client_, Words(2));
  const Words one{1, 1};
  UserEvent gate;
  std::vector<Event> all;
  for (std::uint64_t i = 0; i < kCount; ++i) {
    all.push_back(client_.reduce({.from = all_of(one),
                                  .to = words_of(far.imported),
                                  .with = sum<std::uint64_t>(),
                                  .after = {gate}}));
  }
  gate.trigger();
  ASSERT_THAT(outcome(Event::merge(all)), IsOk());
  EXPECT_THAT(far.words, Each(kCount));
  EXPECT_LT(fabric_commands(client_), kCount / 2);
}

TEST_P(Regions, AUsersReductionNeedsTheOwnersConsent) {
  const Reduction saturating = host_reduction<conformance::SaturatingSum>("saturating");
  Shared far(owner_, client_, Words(1));
  const Transfer add{.from = constant(32U),
                     .to = far.imported.view<std::uint32_t>(row_major(1)),
                     .with = saturating};
  EXPECT_THAT(run(add), FailsWith(Code::peer_error, "no reduction \"saturating\""));
  network(owner_).accept_reduction(saturating);
  EXPECT_THAT(run(add), IsOk());
  EXPECT_EQ(far.words, Words{2});
}

TEST_P(Regions, AReadOnlyRegionStaysSoWhateverTheViewSays) {
  Shared far(owner_, client_, Words(1 << 14, 5), Access::read);
  const Words ones(1 << 14, 1);
  EXPECT_THAT(run({.from = all_of(ones), .to = words_of(far.imported)}),
              FailsWith(Code::invalid_argument, "read-only"));
  for (const std::int64_t count : {1, 1 << 14}) {
    const View raw =
        view(far.imported.data<std::uint64_t>(), row_major(count), far.imported.memory());
    EXPECT_THAT(run({.from = view(ones.data(), row_major(count)), .to = raw}),
                FailsWith(Code::peer_error, "read-only"));
  }
  EXPECT_THAT(far.words, Each(5));
}

TEST_P(Regions, ARequestOutOfRangeFailsByItself) {
  Words words(1 << 15);
  const Export open = network(owner_).export_region(words.data(), 1 << 17, {}, Access::read_write);
  const Buffer half = network(client_).import_region(open.handle());
  Words mine(1 << 14, 1);
  for (const auto& [count, stride] : {std::pair{2, 8}, {1 << 14, 8}, {2, 16}, {2, -(1 << 17)}}) {
    const View past = view(half.data<std::uint64_t>() + (1 << 14) - 1,
                           Layout::strided(Box::of({count}), 8, {stride}), half.memory());
    const View near = view(mine.data(), row_major(count));
    EXPECT_THAT(run({.from = near, .to = past}).message(), HasSubstr("outside"));
    EXPECT_THAT(run({.from = past, .to = near}).message(), HasSubstr("outside"));
  }
  EXPECT_THAT(words, Each(0));
  EXPECT_THAT(run({.from = all_of(mine), .to = words_of(half)}), IsOk());
}

TEST_P(Regions, ARevokedHandleReachesNothing) {
  Shared far(owner_, client_, Words(1 << 14));
  Words mine(1 << 14, 1);
  ASSERT_THAT(run({.from = all_of(mine), .to = words_of(far.imported)}), IsOk());
  ASSERT_THAT(outcome(far.open.revoke()), IsOk());
  std::ranges::fill(far.words, 2);
  for (int imports = 0; imports < 2; ++imports) {
    for (const std::int64_t count : {1, 1 << 14}) {
      const View near = all_of(mine).slice({0, count});
      const View part = words_of(far.imported).slice({0, count});
      EXPECT_THAT(run({.from = near, .to = part}), FailsWith(Code::peer_error, "revoked"));
      EXPECT_THAT(run({.from = part, .to = near}), FailsWith(Code::peer_error, "revoked"));
    }
    far.imported = network(client_).import_region(far.open.handle());
  }
  EXPECT_THAT(far.words, Each(2));
  EXPECT_THAT(mine, Each(1));
}

TEST_P(Regions, ARegionThatIsDroppedAndImportedAgainAtOnceIsStillRevoked) {
  Shared far(owner_, client_, Words(4));
  far.imported = {};
  far.imported = network(client_).import_region(far.open.handle());
  ASSERT_THAT(run({.from = constant(1UL), .to = even_words_of(far.imported)}), IsOk());
  ASSERT_THAT(outcome(far.open.revoke()), IsOk());
  const Words twos(4, 2);
  EXPECT_THAT(run({.from = all_of(twos), .to = words_of(far.imported)}),
              FailsWith(Code::peer_error, "revoked"));
  EXPECT_EQ(far.words, (Words{1, 0, 1, 0}));
}

TEST_P(Regions, NothingChangesOnceARevocationUnderFireHasSucceeded) {
  const Words ones(1 << 20, 1);
  for (const bool strided : {false, true}) {
    Shared far(owner_, client_, Words(strided ? 1 << 21 : 1 << 20));
    const View to = strided ? even_words_of(far.imported) : words_of(far.imported);
    std::vector<Event> puts(8);
    for (Event& put : puts) put = client_.copy({.from = all_of(ones), .to = to});
    ASSERT_THAT(outcome(puts[0]), IsOk());
    ASSERT_THAT(outcome(far.open.revoke()), IsOk());
    std::ranges::fill(far.words, 0);
    for (const Event& put : puts) EXPECT_NE(outcome(put).code(), Code::user_error);
    EXPECT_EQ(std::ranges::count(far.words, 0), std::ssize(far.words));
  }
}

TEST_P(Regions, OverlapIsSeenThroughAnyImport) {
  constexpr std::int64_t kCount = 1 << 20;
  Shared far(owner_, client_, numbered(kCount));
  const Buffer again = network(client_).import_region(far.open.handle());
  ASSERT_THAT(run({.from = words_of(far.imported).slice({0, kCount - 1}),
                   .to = words_of(again).slice({1, kCount})}),
              IsOk());
  EXPECT_EQ(far.words.back(), kCount - 1);
  EXPECT_TRUE(std::ranges::equal(std::span(far.words).subspan(1), numbered(kCount - 1)));
  EXPECT_EQ(network(owner_).import_region(far.open.handle()).data<std::uint64_t>(),
            far.words.data());

  const Export part = network(owner_).export_region(&far.words[5], 8, {}, Access::read);
  EXPECT_THAT(thrown_by([&] { network(client_).import_region(part.handle()); }),
              FailsWith(Code::invalid_argument, "shares some"));
  ASSERT_THAT(outcome(far.open.revoke()), IsOk());
  EXPECT_EQ(network(client_).import_region(part.handle()).size(), 8);
}

TEST_P(Regions, AnExportOwnsItsBufferUntilItIsRevoked) {
  Buffer buffer = owner_.allocate<char>(Engine::host(), row_major(8));
  const std::weak_ptr<void> bytes = buffer.owner();
  Export open = network(owner_).export_region(buffer, Access::read);
  buffer = {};
  EXPECT_FALSE(bytes.expired());
  ASSERT_THAT(outcome(open.revoke()), IsOk());
  EXPECT_TRUE(eventually([&] { return bytes.expired(); }));
}

TEST_P(Regions, HandlesOutliveTheirEngines) {
  auto owner = std::make_unique<Engine>(options());
  Shared far(*owner, client_, Words(1));
  const Counter counter = network(*owner).export_counter();
  const Event never = counter.reached(1);
  const Transfer put{.from = constant(std::uint64_t{1}), .to = words_of(far.imported)};
  ASSERT_THAT(run(put), IsOk());
  owner.reset();
  EXPECT_THAT(run(put), FailsWith(Code::peer_error, "peer was lost"));
  EXPECT_THAT(outcome(far.open.revoke()), IsOk());
  EXPECT_EQ(outcome(never).code(), Code::cancelled);
  EXPECT_EQ(outcome(counter.reached(1)).code(), Code::cancelled);
}

TEST_P(Regions, BadHandlesAndArgumentsAreRefused) {
  Network& net = network(client_);
  const Shared far(owner_, client_, Words(1), Access::read);
  RegionHandle changed = far.open.handle();
  changed.bytes[20] ^= std::byte{1};
  const auto refused = [](const char* words) { return FailsWith(Code::invalid_argument, words); };
  EXPECT_THAT(thrown_by([&] { net.import_region(changed); }), refused("not a region handle"));
  EXPECT_THAT(thrown_by([&] { net.import_counter({far.open.handle().bytes}); }),
              refused("not a counter handle"));
  EXPECT_THAT(thrown_by([&] { net.export_counter({{}}); }), refused("not a network address"));
  EXPECT_THAT(thrown_by([&] { net.export_region(far.imported, Access::read); }),
              refused("only host and GPU memory"));
  EXPECT_THAT(thrown_by([&] { net.export_region(nullptr, 8, {}, Access::read); }), refused("null"));
  const Buffer own = network(owner_).import_region(far.open.handle());
  EXPECT_THAT(thrown_by([&] { net.export_region(own, Access::read_write); }), refused("read-only"));
  const Engine other(network_options(GetParam() == "tcp" ? "shm" : "tcp"));
  EXPECT_THAT(thrown_by([&] { network(other).import_region(far.open.handle()); }),
              refused("another provider"));
}

TEST_P(Regions, AnEngineWithoutThreadsServesWhenItIsPolled) {
  std::atomic<int> wakes = 0;
  EngineOptions lent = options();
  lent.wake = [&] { ++wakes; };
  Engine owner(lent);
  EXPECT_FALSE(owner.progress());
  Shared far(owner, client_, Words(1 << 18));
  EXPECT_GT(wakes, 0);
  const Words ones(1 << 17, 1);
  const Event put = client_.copy({.from = all_of(ones), .to = even_words_of(far.imported)});
  while (!put.done()) ASSERT_TRUE(owner.progress());
  EXPECT_THAT(outcome(put), IsOk());
  EXPECT_EQ(std::ranges::count(far.words, 1), 1 << 17);
}

TEST_P(Regions, AnOwnerThatFallsSilentInTheMiddleOfAGetIsCutOff) {
  if (GetParam() == "shm") GTEST_SKIP() << "its gets of one run need no owner";
  EngineOptions lent = options();
  lent.wake = [] {};
  Engine owner(lent);
  Engine client(options(1000ms));
  constexpr std::int64_t kWords = 8 << 20;
  Shared far(owner, client, Words(kWords, 1));
  Words got(kWords);
  const Event get = client.copy({.from = words_of(far.imported), .to = all_of(got)});
  while (std::atomic_ref(got[0]).load() == 0 && !get.done()) owner.progress();
  EXPECT_THAT(outcome(get), FailsWith(Code::peer_error, "silent"));
  std::ranges::fill(got, 0);
  EXPECT_THAT(outcome(far.open.revoke()), IsOk());
  EXPECT_EQ(std::ranges::max(got), 0);
}

TEST_P(Regions, SignalHandlersAreLeftAsTheyWere) {
  const Shared far(owner_, client_, Words(1));
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGABRT, SIGINT, SIGTERM}) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    Dl_info where{.dli_fname = "", .dli_fbase = {}, .dli_sname = {}, .dli_saddr = {}};
    dladdr(reinterpret_cast<void*>(action.sa_handler), &where);
    EXPECT_THAT(where.dli_fname, testing::Not(testing::ContainsRegex("libfabric|psm|infinipath")));
  }
}

TEST(NetworkOptions, NothingListensUnlessItIsNamed) {
  const auto refusal = [](NetworkOptions network) {
    return thrown_by([&] { Engine({.plugins = std::vector<std::string>(), .network = network}); });
  };
  EXPECT_THAT(refusal({}), FailsWith(Code::invalid_argument, "`provider`"));
  EXPECT_THAT(refusal({.provider = "tcp"}), FailsWith(Code::invalid_argument, "`interface`"));
  EXPECT_THAT(refusal({.provider = "tcp", .interface = "none"}),
              FailsWith(Code::unsupported, " lo"));
  EXPECT_THAT(refusal({.provider = "none", .interface = "lo"}),
              FailsWith(Code::unsupported, "none"));
  EXPECT_THAT(refusal({.provider = "tcp", .interface = "127.0.0.1"}), IsOk());
  EXPECT_THAT(refusal({.provider = "shm", .deadline = 0ms}),
              FailsWith(Code::invalid_argument, "0 ms"));
  EXPECT_THAT(refusal({.provider = "shm", .message_bytes = 9}),
              FailsWith(Code::invalid_argument, "is 9"));
  EXPECT_THAT(refusal({.provider = "shm", .library = "none.so"}),
              FailsWith(Code::unsupported, "none"));
  const Engine quiet({.plugins = std::vector<std::string>()});
  EXPECT_THAT(thrown_by([&] { network(quiet); }), FailsWith(Code::unsupported, "network"));
}

}  // namespace
}  // namespace ferry::test
