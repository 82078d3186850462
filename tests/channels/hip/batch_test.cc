// How tasks share launches and streams.

#include <algorithm>
#include <cstring>
#include <random>

#include "tests/channels/hip/rig.h"

namespace ferry::hip {
namespace {

constexpr std::int64_t kSmallTask = 256;
constexpr std::int64_t kLargeTask = 2 << 20;

void move_plainly(std::int64_t element, std::span<const Axis> axes, const std::byte* from,
                  std::byte* to) {
  if (axes.empty()) {
    std::memcpy(to, from, element);
    return;
  }
  const Axis& axis = axes.back();
  for (std::int64_t i = 0; i < axis.extent; ++i) {
    move_plainly(element, axes.first(axes.size() - 1), from + i * axis.from, to + i * axis.to);
  }
}

class RandomBatch : public testing::TestWithParam<std::tuple<int, Memory, Memory>> {
 protected:
  static constexpr std::int64_t kSourceBytes = 1 << 16;
  static constexpr std::int64_t kSlotBytes = 1 << 14;

  std::int64_t below(std::int64_t end) { return static_cast<std::int64_t>(random_() % end); }

  /// A nest that writes within a slot, and reads within half the source either way.
  Nest draw_nest(bool fills) {
    const std::int64_t unit = std::int64_t{1} << below(5);
    Nest nest = nest_of(unit * (1 + below(2) * below(3)));
    nest.from.offset = fills ? 0 : kSourceBytes / 2 + unit * below(8);
    nest.to.offset = unit * below(8);
    std::int64_t span = nest.element;
    for (std::int64_t axes = below(4); axes > 0; --axes) {
      const Axis axis{2 + below(axes == 1 ? 90 : 5), fills ? 0 : unit * (below(16) - 7),
                      span + unit * below(2)};
      if (axis.extent * axis.to > kSlotBytes / 2) break;
      nest.axes.push_back(axis);
      span = axis.extent * axis.to;
    }
    return nest;
  }

  std::minstd_rand random_{std::get<0>(GetParam()) + 1U};
};

TEST_P(RandomBatch, IsOneLaunchAndMovesExactlyItsBytes) {
  const auto [count, from, to] = GetParam();
  Rig rig;
  Bytes contents = random_bytes(kSourceBytes, 1);
  Bytes expected = random_bytes(count * kSlotBytes, 2);
  std::byte* source = rig.allocate(from, contents);
  std::byte* target = rig.allocate(to, expected);
  for (std::int64_t i = 0; i < count; ++i) {
    const bool fills = to != kPinned && below(3) == 0;
    const Nest nest = draw_nest(fills);
    std::byte* slot = target + i * kSlotBytes;
    if (fills) {
      rig.add(step_of(Fill{.nests = {nest}, .value_size = nest.element}, kPageable, to),
              {contents.data(), slot});
    } else if (below(2) == 0) {
      rig.add(step_of(Transpose{.nests = {nest}}, from, to), {source, slot});
    } else {
      rig.add(step_of(Pairs{.nests = {nest}}, from, to), {source, slot});
    }
    move_plainly(nest.element, nest.axes, &contents[nest.from.offset],
                 &expected[i * kSlotBytes + nest.to.offset]);
  }
  EXPECT_EQ(rig.run(), 1);
  EXPECT_EQ(rig.read(target, expected.size()), expected);
}

// The counts lie on each side of those at which a list moves from one kernel to the next.
INSTANTIATE_TEST_SUITE_P(
    Routes, RandomBatch,
    testing::Values(std::tuple(1, kDevice0, kDevice0), std::tuple(2, kDevice0, kDevice0),
                    std::tuple(3, kDevice0, kDevice0), std::tuple(14, kDevice0, kDevice0),
                    std::tuple(15, kDevice0, kDevice0), std::tuple(62, kDevice0, kDevice0),
                    std::tuple(63, kDevice0, kDevice0), std::tuple(500, kDevice0, kDevice0),
                    std::tuple(100, kPinned, kDevice0), std::tuple(100, kDevice0, kPinned),
                    std::tuple(100, kDevice0, kDevice1)));

TEST(Batch, AChainIsOneLaunchAndSkipsNoLink) {
  constexpr std::int64_t kLink = 1031;  // Two slices of single bytes.
  for (const std::int64_t links : {2, 62, 64, 200}) {
    Rig rig;
    const Bytes contents = random_bytes((links + 1) * kLink, 3);
    std::byte* buffer = rig.allocate(kDevice0, contents);
    for (std::int64_t i = 0; i < links; ++i) {
      // Each link reverses, so that every thread reads what another one wrote.
      rig.add(step_of(Pairs{.nests = {nest_of(1, {{kLink, -1, 1}})}}, kDevice0, kDevice0),
              {buffer + (i + 1) * kLink - 1, buffer + (i + 1) * kLink}, true);
    }
    EXPECT_EQ(rig.run(), 1);
    EXPECT_EQ(rig.read(buffer + links * kLink, kLink), Bytes(&contents[0], &contents[kLink]));
  }
}

TEST(Batch, AChainOfWholeWordsSkipsNoLink) {
  constexpr std::int64_t kLinks = 100;
  Rig rig;
  const Bytes contents = random_bytes((kLinks + 1) * kSmallTask, 6);
  std::byte* buffer = rig.allocate(kDevice0, contents);
  for (std::int64_t i = 0; i < kLinks; ++i) {
    rig.add(copy_step(kDevice0, kDevice0, kSmallTask),
            {buffer + i * kSmallTask, buffer + (i + 1) * kSmallTask}, true);
  }
  EXPECT_EQ(rig.run(), 1);
  EXPECT_EQ(rig.read(buffer + kLinks * kSmallTask, kSmallTask),
            Bytes(&contents[0], &contents[kSmallTask]));
}

TEST(Batch, OppositeFacesAreInterleavedAndMoveExactlyTheirBytes) {
  constexpr std::int64_t kPitch = 33;
  const Nest face = nest_of(1, {{400, kPitch, kPitch}, {330, 401 * kPitch, 401 * kPitch}});
  Rig rig;
  const Bytes contents = random_bytes(std::size_t{330} * 401 * kPitch, 8);
  Bytes expected(contents.size());
  std::byte* source = rig.allocate(kDevice0, contents);
  std::byte* target = rig.allocate(kDevice0, expected);
  // The last pair lie differently in the source, and so stay apart.
  for (const auto& [from, to] : {std::pair(32, 32), {0, 0}, {5, 7}, {6, 9}}) {
    rig.add(step_of(Pairs{.nests = {face}}, kDevice0, kDevice0), {source + from, target + to});
    move_plainly(face.element, face.axes, &contents[from], &expected[to]);
  }
  EXPECT_EQ(rig.run(), 1);
  EXPECT_EQ(rig.read(target, expected.size()), expected);
}

TEST(Batch, LikeReductionsShareLaunchesAndAllCount) {
  constexpr int kTasks = 60;
  constexpr std::int64_t kValues = 300;
  const auto bytes_of = [](std::int32_t value) {
    const std::vector<std::int32_t> values(kValues, value);
    const auto bytes = std::as_bytes(std::span(values));
    return Bytes(bytes.begin(), bytes.end());
  };
  Rig rig;
  std::byte* threes = rig.allocate(kDevice0, bytes_of(3));
  std::byte* total = rig.allocate(kDevice0, bytes_of(0));
  std::byte* doubled = rig.allocate(kDevice0, bytes_of(0));
  std::byte* most = rig.allocate(kDevice0, bytes_of(1));
  const auto add = [&](const Reduction& with, std::byte* from, std::byte* to, bool ordered) {
    Step step = step_of(Pairs{.nests = {nest_of(4, {{kValues, 4, 4}})}}, kDevice0, kDevice0);
    step.reduction = with.table();
    step.shared = true;
    rig.add(step, {from, to}, ordered);
  };
  for (int i = 0; i < kTasks; ++i) add(sum<std::int32_t>(), threes, total, false);
  add(sum<std::int32_t>(), total, doubled, true);
  add(sum<std::int32_t>(), total, doubled, false);
  add(Reduction(Operator::max, Scalar::int32), threes, most, false);
  EXPECT_EQ(rig.run(), 4);
  EXPECT_EQ(rig.read(total, 4 * kValues), bytes_of(3 * kTasks));
  EXPECT_EQ(rig.read(doubled, 4 * kValues), bytes_of(6 * kTasks));
  EXPECT_EQ(rig.read(most, 4 * kValues), bytes_of(3));
}

TEST(Tables, TooLongForTheRingAreUploadedAndFreed) {
  constexpr std::int64_t kNests = 5000;
  Rig rig;
  const Bytes contents = random_bytes(kNests, 7);
  std::byte* target = rig.allocate(kDevice0, Bytes(kNests));
  Pairs pieces;
  for (std::int64_t at = 0; at < kNests; ++at) {
    pieces.nests.push_back({.from = {0, at}, .to = {1, at}, .element = 1});
  }
  rig.add(step_of(pieces, kDevice0, kDevice0), {rig.allocate(kDevice0, contents), target});
  const std::uint64_t copies = emulation::counts().copies;
  rig.run();
  EXPECT_EQ(emulation::counts().copies, copies + 1);
  EXPECT_EQ(rig.read(target, kNests), contents);
}

TEST(Batch, FloodsGoRoundTheRingWithoutWaitingForTheDevice) {
  constexpr std::int64_t kTasks = 26'000;
  constexpr std::int64_t kValue = 12;
  Rig rig;
  Bytes values = random_bytes(kTasks * kValue, 4);
  std::byte* target = rig.allocate(kDevice0, Bytes(values.size()));
  for (std::int64_t i = 0; i < kTasks; ++i) {
    rig.add(step_of(Fill{.nests = {nest_of(kValue)}, .value_size = kValue}, kPageable, kDevice0),
            {&values[i * kValue], target + i * kValue});
  }
  const std::uint64_t waits = emulation::counts().waits;
  EXPECT_LE(rig.run(), 4);
  EXPECT_EQ(emulation::counts().waits, waits);
  EXPECT_EQ(rig.read(target, values.size()), values);
}

TEST(Batch, ABusyChannelHasNoRoomButForUrgentTasks) {
  Rig rig;
  std::byte* buffer = rig.allocate(kDevice0, Bytes(8 * kSmallTask));
  emulation::hold_streams(true);
  for (int i = 1; i < 8 && rig.channel().room(false) > 0; ++i) {
    rig.add(copy_step(kDevice0, kDevice0, kSmallTask), {buffer, buffer + i * kSmallTask});
    rig.submit();
  }
  EXPECT_EQ(rig.channel().room(false), 0);
  EXPECT_GT(rig.channel().room(true), 0);
  std::vector<Task*> finished;
  EXPECT_EQ(rig.channel().progress(finished), Activity::waiting);
  emulation::hold_streams(false);
  rig.finish();
  EXPECT_GT(rig.channel().room(false), 0);
}

TEST(Order, HoldsAcrossTheLanes) {
  for (const std::int64_t size : {kSmallTask, kLargeTask}) {
    Rig rig;
    const Bytes contents = random_bytes(size, 5);
    const std::array route{kPinned, kDevice0, kDevice0, kPinned, kDevice0, kDevice1, kDevice0};
    std::byte* last = rig.allocate(route[0], contents);
    for (std::size_t hop = 1; hop < route.size(); ++hop) {
      std::byte* next = rig.allocate(route[hop], Bytes(size));
      rig.add(copy_step(route[hop - 1], route[hop], size), {std::exchange(last, next), next}, true);
    }
    emulation::hold_streams(true);
    rig.submit();
    emulation::hold_streams(false);
    rig.finish();
    EXPECT_EQ(rig.read(last, size), contents);
  }
}

TEST(DriverCopy, TakesALoneSmallCopyUnlessItIsUrgent) {
  Rig rig;
  std::byte* source = rig.allocate(kPinned, Bytes(kSmallTask));
  std::byte* target = rig.allocate(kDevice0, Bytes(kSmallTask));
  for (const bool urgent : {false, true}) {
    const std::uint64_t before = emulation::counts().copies;
    rig.add(copy_step(kPinned, kDevice0, kSmallTask), {source, target});
    rig.submit(0, urgent);
    rig.finish();
    EXPECT_EQ(emulation::counts().copies - before, urgent ? 0 : 1);
  }
}

TEST(DriverCopy, TakesOnlyWideAlignedRows) {
  const auto copies_for = [](std::int64_t width, std::int64_t pitch, std::int64_t offset) {
    const std::int64_t rows = kLargeTask / width;
    Rig rig;
    std::byte* source = rig.allocate(kPinned, Bytes(offset + (rows - 1) * pitch + width));
    std::byte* target = rig.allocate(kDevice0, Bytes(rows * width));
    rig.add(step_of(Pairs{.nests = {nest_of(width, {{rows, pitch, width}})}}, kPinned, kDevice0),
            {source + offset, target});
    const std::uint64_t before = emulation::counts().copies;
    EXPECT_EQ(rig.run(), 1);
    return emulation::counts().copies - before;
  };
  EXPECT_EQ(copies_for(32768, 32772, 0), 1);
  EXPECT_EQ(copies_for(32768, 32770, 0), 0);
  EXPECT_EQ(copies_for(32768, 32772, 1), 0);
  EXPECT_EQ(copies_for(32768, 0, 0), 0);
  EXPECT_EQ(copies_for(64, 128, 0), 0);
}

}  // namespace
}  // namespace ferry::hip
