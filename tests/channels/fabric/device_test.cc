// GPU memory of a second process, through libfabric and by a mapping.

#include <future>

#include "tests/channels/fabric/fixture.h"
#include "tests/conformance/suite.h"
#include "tests/support/engines.h"

namespace ferry::test {
namespace {

class Devices : public OnProvider {
 protected:
  void SetUp() override {
    EngineOptions both = options();
    both.plugins = std::vector<std::string>{FERRY_HIP_PLUGIN};
    engine_ = try_engine(both);
    if (!engine_) GTEST_SKIP() << "no GPU";
    peer_ = std::make_shared<Peer>(both);
  }

  Answer export_region(std::size_t size, Mapping mapping, Access access = Access::read_write) {
    return peer_->ask({.verb = Order::Verb::export_region,
                       .count = size,
                       .on_device = true,
                       .access = access,
                       .mapping = mapping});
  }
  Status run(const Transfer& transfer) { return outcome(engine_->submit(transfer)); }
  std::uint64_t commands() const {
    std::uint64_t total = 0;
    for (const ChannelReport& channel : engine_->channels()) total += channel.commands;
    return total;
  }

  std::unique_ptr<Engine> engine_;
  std::shared_ptr<Peer> peer_;
};
FERRY_ON_BOTH_PROVIDERS(Devices);

// ompi#8720
TEST_P(Devices, BlocksArePackedAndUnpackedWithFewCommands) {
  constexpr std::int64_t kBlocks = 65536;
  constexpr std::int64_t kSpacing = 256;
  const Buffer theirs = network(*engine_).import_region(
      export_region(8 * kBlocks * kSpacing, Mapping::forbidden).region);
  EXPECT_EQ(engine_->memories()[theirs.memory().id].kind, MemoryKind::remote);
  const Buffer mine =
      engine_->allocate<std::uint64_t>(engine_->device(0), row_major(kBlocks * kSpacing));
  const Layout blocks = Layout::strided(Box::of({kBlocks}), 8, {8 * kSpacing});
  std::vector<std::int64_t> starts(kBlocks);
  for (std::int64_t i = 0; i < kBlocks; ++i) starts[i] = i * kSpacing;

  for (const bool listed : {false, true}) {
    const Words source = numbered(kBlocks, listed ? 7 : 1);
    ASSERT_THAT(run({.from = all_of(source), .to = mine.view(blocks)}), IsOk());
    const std::uint64_t before = commands();
    ASSERT_THAT(listed ? run({.from = mine.at(all_of(starts)),
                              .to = words_of(theirs).at(all_of(starts)),
                              .unique = true})
                       : run({.from = mine.view(blocks), .to = theirs.view(blocks)}),
                IsOk());
    EXPECT_LT(commands() - before, 100);
    Words back(kBlocks);
    ASSERT_THAT(run({.from = theirs.view(blocks), .to = all_of(back)}), IsOk());
    EXPECT_TRUE(back == source);
  }
}

TEST_P(Devices, LongRunsShareRequests) {
  constexpr std::int64_t kPages = 48;
  constexpr std::int64_t kPage = 4096;
  const Buffer theirs = network(*engine_).import_region(
      export_region(16 * kPages * kPage, Mapping::forbidden).region);
  std::vector<std::int64_t> even(kPages);
  for (std::int64_t i = 0; i < kPages; ++i) even[i] = 2 * i;
  const Side listed = theirs.view<std::uint64_t>(row_major(2 * kPages, kPage)).at(all_of(even));
  const View strided =
      theirs.view<std::uint64_t>(row_major(kPages, 2 * kPage)).slice({0, kPages}, {0, kPage});
  const Words source = numbered(kPages * kPage);
  Words back(source.size());
  const Shape shape = row_major(kPages, kPage);
  const std::uint64_t before = fabric_commands(*engine_);
  ASSERT_THAT(run({.from = view(source.data(), shape), .to = listed, .unique = true}), IsOk());
  ASSERT_THAT(run({.from = strided, .to = view(back.data(), shape)}), IsOk());
  EXPECT_LT(fabric_commands(*engine_) - before, kPages);
  EXPECT_TRUE(back == source);
}

TEST_P(Devices, AMappingIsMovedByKernelsAndHoldsUpItsRevocation) {
  const Answer region = export_region(8 << 10, Mapping::allowed);
  Buffer theirs = network(*engine_).import_region(region.region);
  ASSERT_EQ(theirs.memory(), engine_->device(0));
  EXPECT_EQ(network(*engine_).import_region(region.region).data(), theirs.data());
  const std::uint64_t before = fabric_commands(*engine_);
  const Words source = numbered(1 << 10);
  ASSERT_THAT(run({.from = all_of(source), .to = words_of(theirs)}), IsOk());
  EXPECT_EQ(fabric_commands(*engine_), before);
  Words seen(1 << 10);
  peer_->read(region.number, std::as_writable_bytes(std::span(seen)));
  EXPECT_EQ(seen, source);

  auto revocation = std::async(std::launch::async, [&] {
    return peer_->ask({.verb = Order::Verb::revoke, .number = region.number}).code;
  });
  EXPECT_EQ(revocation.wait_for(100ms), std::future_status::timeout);
  theirs = {};
  EXPECT_EQ(revocation.get(), Code::ok);
  theirs = network(*engine_).import_region(region.region);
  EXPECT_THAT(run({.from = all_of(source), .to = words_of(theirs)}),
              FailsWith(Code::peer_error, "revoked"));

  const Buffer fixed =
      network(*engine_).import_region(export_region(8, Mapping::allowed, Access::read).region);
  EXPECT_THAT(run({.from = constant(1UL), .to = words_of(fixed)}),
              FailsWith(Code::invalid_argument, "read-only"));
}

TEST_P(Devices, MappingsConform) {
  using namespace conformance;
  const Place mapped = remote_place(*engine_, peer_, true, Mapping::allowed);
  const Place device = place_in(*engine_, engine_->device(0));
  const Seeds seeds = Seeds{5'000'000, 24}.or_environment();
  EXPECT_THAT(run_cases(*engine_, {{mapped}, {device}, false, {}}, seeds), testing::IsEmpty());
  // Not every reduction goes into a mapping.
  EXPECT_THAT(run_cases(*engine_, {{device}, {mapped}, true, {}}, seeds), testing::IsEmpty());
}

}  // namespace
}  // namespace ferry::test
