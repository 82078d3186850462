#include <cmath>

#include "tests/channels/hip/rig.h"

namespace ferry::hip {
namespace {

constexpr std::int64_t kQuotedSize = 1 << 24;

double busy(Channel& channel, const Step& step) {
  return channel.quote(step).value_or(Quote{.busy_microseconds = NAN}).busy_microseconds;
}

TEST(Quote, NeedsEveryOperandInReachAndOneOnTheDevice) {
  Rig rig;
  const auto takes = [&](Memory from, Memory to) {
    return rig.channel().quote(copy_step(from, to, kQuotedSize)).has_value();
  };
  EXPECT_TRUE(takes(kDevice0, kDevice0));
  EXPECT_TRUE(takes(kPinned, kDevice0));
  EXPECT_TRUE(takes(kDevice0, kDevice1));
  EXPECT_FALSE(takes(kPageable, kDevice0));
  EXPECT_FALSE(takes(kDevice0, Memory{99}));
  EXPECT_FALSE(takes(kPinned, kPinned));
  EXPECT_FALSE(takes(kDevice1, kPinned));

  Step gather = gather_step(kDevice0, 1, 1);
  std::get<Indirect>(gather.shape).gather->memory = kPageable;
  EXPECT_FALSE(rig.channel().quote(gather));
}

TEST(Quote, RespectsTheOptionAgainstPeerAccess) {
  EngineOptions options;
  options.peer_access = false;
  EXPECT_FALSE(Rig(options).channel().quote(copy_step(kDevice0, kDevice1, kQuotedSize)));
}

TEST(Quote, KeepsAtomicsOnTheDevicesOwnMemory) {
  Rig rig;
  const auto reduces = [&](Memory to, std::optional<Operator> built_in) {
    Step step = copy_step(kDevice0, to, 8);
    auto table = std::make_shared<ReductionTable>();
    table->built_in = built_in;
    step.reduction = table;
    return rig.channel().quote(step).has_value();
  };
  EXPECT_TRUE(reduces(kDevice0, Operator::min));
  EXPECT_FALSE(reduces(kPinned, Operator::min));
  EXPECT_FALSE(reduces(kDevice1, Operator::min));
  EXPECT_FALSE(reduces(kDevice0, std::nullopt)) << "it was compiled for the host only";

  Step scatter = gather_step(kDevice0, 1, 1);
  auto& indirect = std::get<Indirect>(scatter.shape);
  std::swap(indirect.gather, indirect.scatter);
  EXPECT_TRUE(rig.channel().quote(scatter));
  scatter.to = kPinned;
  EXPECT_FALSE(rig.channel().quote(scatter));
}

TEST(Quote, PrefersTheSourceOfTwoPeers) {
  Rig rig;
  const Step step = copy_step(kDevice0, kDevice1, kQuotedSize);
  EXPECT_LT(busy(rig.channel(0), step), busy(rig.channel(1), step));
}

TEST(Quote, ChargesForShortRunsOnTheFarSideOfTheLink) {
  Rig rig;
  const auto rows = [&](std::int64_t from, std::int64_t to) {
    const Pairs pairs{.nests = {nest_of(16, {{kQuotedSize / 16, from, to}})}};
    return busy(rig.channel(), step_of(pairs, kPinned, kDevice0));
  };
  const double dense = busy(rig.channel(), copy_step(kPinned, kDevice0, kQuotedSize));
  EXPECT_GT(rows(64, 16), 3 * dense);
  EXPECT_LT(rows(16, 64), 1.2 * dense);

  const Transpose square{.nests = {nest_of(4, {{2048, 8192, 4}, {2048, 4, 8192}})}};
  EXPECT_GT(busy(rig.channel(), step_of(square, kPinned, kDevice0)), 2 * dense);
}

}  // namespace
}  // namespace ferry::hip
