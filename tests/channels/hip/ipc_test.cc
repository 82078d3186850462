// GPU memory that is mapped from a second process.

#include "ferry/ipc.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "tests/channels/hip/owner.h"
#include "tests/support/engines.h"
#include "tests/support/statuses.h"

namespace ferry::test {
namespace {

using Words = std::vector<std::uint32_t>;

constexpr std::int64_t kSide = 64;
constexpr std::int64_t kWords = kSide * kSide;

Words numbered(std::uint32_t first) {
  Words words(kWords);
  std::iota(words.begin(), words.end(), first);
  return words;
}

class Mapped : public testing::Test {
 protected:
  static EngineOptions options() { return {.plugins = std::vector<std::string>{FERRY_HIP_PLUGIN}}; }

  void SetUp() override {
    engine_ = try_engine(options());
    if (!engine_) GTEST_SKIP() << "no GPU";
    ipc_ = engine_->extension<Ipc>();
    owner_.emplace(kWords);
  }

  Buffer open(const Ipc::Shared& shared) {
    const Ipc::Mapping mapping = ipc_->open(shared.handle);
    return Buffer::adopt(mapping.bytes, mapping.size, mapping.memory);
  }
  static View words_of(const Buffer& bytes, const Shape& shape = row_major(kWords)) {
    return bytes.view(Layout::dense(shape, 4), 0, Scalar::uint32);
  }
  Status run(const Transfer& transfer) { return engine_->submit(transfer).wait(); }
  Words read(const Side& from, const Shape& shape = row_major(kWords)) {
    Words words(shape.bounds.volume());
    EXPECT_THAT(run({.from = from, .to = view(words.data(), shape)}), IsOk());
    return words;
  }

  std::optional<Owner> owner_;
  std::unique_ptr<Engine> engine_;
  Ipc* ipc_ = nullptr;
};

TEST_F(Mapped, MemoryIsReadAndWrittenFromEveryMemory) {
  const Buffer theirs = open(owner_->offer().all);
  EXPECT_EQ(theirs.memory(), engine_->device(0));
  std::uint32_t first = 0;
  for (const MemoryInfo& info : engine_->memories()) {
    if (is_far(info.kind)) continue;
    for (const Shape& shape : {row_major(kSide, kSide), column_major(kSide, kSide)}) {
      SCOPED_TRACE(info.name);
      const View square = words_of(theirs, row_major(kSide, kSide));
      const Buffer mine = engine_->allocate<std::uint32_t>(info.memory, shape);
      ASSERT_THAT(run({.from = square, .to = mine}), IsOk());
      EXPECT_EQ(read(mine, row_major(kSide, kSide)), numbered(first));
      ASSERT_THAT(run({.from = constant(1U), .to = mine, .with = sum<std::uint32_t>()}), IsOk());
      ASSERT_THAT(run({.from = mine, .to = square}), IsOk());
      EXPECT_EQ(owner_->read(), numbered(++first));
    }
  }
}

TEST_F(Mapped, MemoryIsGatheredFromByEveryDevice) {
  const Buffer theirs = open(owner_->offer().all);
  for (std::size_t device = 0; device < engine_->device_count(); ++device) {
    const Buffer picked = engine_->allocate<std::uint32_t>(engine_->device(device), row_major(3));
    ASSERT_THAT(run({.from = words_of(theirs).at(index_list({9, kWords - 1, 0})), .to = picked}),
                IsOk());
    EXPECT_EQ(read(picked, row_major(3)), (Words{9, kWords - 1, 0}));
  }
}

TEST_F(Mapped, RangesOfOneAllocationShareAMappingThatTheLastOneCloses) {
  const auto& [all, second_half] = owner_->offer();
  EXPECT_TRUE(all.whole);
  EXPECT_FALSE(second_half.whole);
  Buffer whole = open(all);
  const Buffer half = open(second_half);
  EXPECT_EQ(half.size(), whole.size() / 2);
  EXPECT_EQ(half.data(), whole.data() + half.size());
  whole = {};
  EXPECT_EQ(read(words_of(half, row_major(1)), row_major(1)), Words{kWords / 2});
}

TEST_F(Mapped, AMappingMayOutliveItsEngine) {
  Ipc::Mapping mapping = ipc_->open(owner_->offer().all.handle);
  engine_ = try_engine(options());
  ipc_ = engine_->extension<Ipc>();
  const Buffer again = open(owner_->offer().all);
  mapping = {};
  EXPECT_EQ(read(words_of(again)), numbered(0));
}

TEST_F(Mapped, TheDeviceIsFoundWhateverItsIndex) {
  if (engine_->device_count() < 2) GTEST_SKIP() << "needs two devices";
  EngineOptions chosen = options();
  chosen.devices = {1, 0};
  const Engine reversed(chosen);
  EXPECT_EQ(reversed.extension<Ipc>()->memory_of(owner_->offer().all.handle), reversed.device(1));
  chosen.devices = {1};
  EXPECT_EQ(Engine(chosen).extension<Ipc>()->memory_of(owner_->offer().all.handle), std::nullopt);
}

TEST_F(Mapped, OnlyRangesWithinAnAllocationOfThisProcessAreShared) {
  const Buffer mine = engine_->allocate<char>(engine_->device(0), row_major(1001));
  const Buffer pinned = engine_->allocate<char>(engine_->pinned(), row_major(8));
  const Buffer theirs = open(owner_->offer().all);
  const int pageable = 0;
  EXPECT_TRUE(ipc_->share(mine.data(), 1001).value().whole);
  EXPECT_FALSE(ipc_->share(mine.data(), 1000).value().whole);
  EXPECT_FALSE(ipc_->share(mine.data() + 1, SIZE_MAX));
  EXPECT_FALSE(ipc_->share(mine.data(), std::size_t{1} << 30));
  EXPECT_FALSE(ipc_->share(pinned.data(), 8));
  EXPECT_FALSE(ipc_->share(theirs.data(), 8));
  EXPECT_FALSE(ipc_->share(&pageable, sizeof pageable));
}

TEST_F(Mapped, HandlesThatCannotBeOpenedAreRefused) {
  const Buffer mine = engine_->allocate<char>(engine_->device(0), row_major(8));
  for (const IpcHandle& handle : {ipc_->share(mine.data(), 8).value().handle, IpcHandle{}}) {
    EXPECT_EQ(ipc_->memory_of(handle), std::nullopt);
    EXPECT_THAT(thrown_by([&] { ipc_->open(handle); }),
                FailsWith(Code::unsupported, "not another process's"));
  }
  // The first word in which the two handles differ is the offset.
  const auto& [all, second_half] = owner_->offer();
  IpcHandle past_the_end = second_half.handle;
  const auto at = std::ranges::mismatch(past_the_end, all.handle).in1 - past_the_end.begin();
  for (const std::uint64_t offset : {std::uint64_t{1} << 30, ~std::uint64_t{0}}) {
    std::memcpy(&past_the_end[at / 8 * 8], &offset, sizeof offset);
    EXPECT_THAT(thrown_by([&] { ipc_->open(past_the_end); }),
                FailsWith(Code::invalid_argument, "of an allocation of"));
  }
}

TEST_F(Mapped, ReductionsFromBothProcessesAllCount) {
  constexpr std::uint32_t kRounds = 20;
  const Buffer theirs = open(owner_->offer().all);
  for (std::uint32_t round = 0; round < kRounds; ++round) {
    owner_->add_one();
    ASSERT_THAT(run({.from = constant(1U), .to = words_of(theirs), .with = sum<std::uint32_t>()}),
                IsOk());
  }
  EXPECT_EQ(owner_->read(), numbered(2 * kRounds));
}

TEST_F(Mapped, AReductionThatNeedsLocksMustBeExclusive) {
  const Buffer theirs = open(owner_->offer().all);
  for (const auto& [offset, stride] : {std::pair(2, 4), {0, 6}}) {
    const View misaligned =
        theirs.view(Layout::strided(Box::of({2}), 4, {stride}), offset, Scalar::uint32);
    Transfer add{.from = constant(1U), .to = misaligned, .with = sum<std::uint32_t>()};
    const Words before = read(misaligned, row_major(2));
    EXPECT_THAT(run(add), FailsWith(Code::unsupported, "`exclusive`"));
    add.exclusive = true;
    EXPECT_THAT(run(add), IsOk());
    EXPECT_EQ(read(misaligned, row_major(2)), (Words{before[0] + 1, before[1] + 1}));
  }
}

}  // namespace
}  // namespace ferry::test
