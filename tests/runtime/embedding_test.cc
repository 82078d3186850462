// The embedder owns the threads, the scratch memory and the place where callbacks run.

#include <deque>
#include <filesystem>
#include <new>
#include <numeric>
#include <set>

#include "ferry/file.h"
#include "tests/channels/file/scratch_file.h"
#include "tests/support/engines.h"
#include "tests/support/statuses.h"

namespace ferry::test {
namespace {

std::set<std::filesystem::path> threads() {
  return {std::filesystem::directory_iterator("/proc/self/task"), {}};
}

class Embedding : public testing::Test {
 public:
  Embedding() {
    options.wake = [this] { ++wakes; };
    std::iota(values.begin(), values.end(), 0);
  }

  int wakes = 0;
  EngineOptions options = host_options();
  std::vector<int> values = std::vector<int>(1 << 22);
  View array = view(values.data(), column_major(values.size()));
};

TEST_F(Embedding, TheWorkersOfFilesStartAtTheirFirstUse) {
  const ScratchFile scratch;
  Engine engine(host_options());
  const Buffer file = create_file(engine, scratch.path(), values.size() * sizeof(int));
  const View stored = file.view(array.layout());
  std::vector<int> back(values.size());
  const std::set<std::filesystem::path> idle = threads();
  const auto started = [&] {
    return std::ranges::count_if(threads(), [&](const auto& id) { return !idle.contains(id); });
  };
  ASSERT_THAT(engine.copy({.from = array, .to = stored}).wait(), IsOk());
  EXPECT_EQ(started(), 1);
  ASSERT_THAT(engine.copy({.from = stored, .to = view(back.data(), array.layout())}).wait(),
              IsOk());
  EXPECT_GT(started(), 1);
  EXPECT_EQ(back, values);
}

TEST_F(Embedding, WithoutThreadsDataMovesOnlyInBoundedProgressCalls) {
  const std::size_t before = threads().size();
  Engine engine(options);
  EXPECT_LE(threads().size(), before);
  for (int round = 1; round <= 2; ++round) {
    EXPECT_FALSE(engine.progress());
    wakes = 0;
    const Event event = engine.fill({.from = constant(-round), .to = array});
    EXPECT_EQ(wakes, 1);
    EXPECT_NE(values[1], -round);
    int calls = 0;
    while (engine.progress()) ++calls;
    EXPECT_GT(calls, 1);
    EXPECT_THAT(*event.poll(), IsOk());
    EXPECT_EQ(std::ranges::count(values, -round), values.size());
  }
}

TEST_F(Embedding, CallbacksRunWhereTheEmbedderSays) {
  std::deque<std::function<void()>> inbox;
  options.run_callback = [&](std::function<void()> call) { inbox.push_back(std::move(call)); };
  Engine engine(options);
  bool called = false;
  const Event event = engine.fill({.from = constant(1), .to = array});
  event.then([&](const Status& status) { called = status.ok(); });
  EXPECT_THAT(event.wait(), IsOk());
  EXPECT_FALSE(called);
  ASSERT_EQ(inbox.size(), 1);
  inbox.front()();
  EXPECT_TRUE(called);
}

TEST_F(Embedding, ScratchComesFromTheEmbedderAndGoesBack) {
  constexpr std::align_val_t kAlignment{256};
  std::size_t held = 0;
  bool exhausted = true;
  options.scratch.allocate = [&](const MemoryInfo&, std::size_t size) {
    held += exhausted ? 0 : size;
    return exhausted ? nullptr : operator new(size, kAlignment);
  };
  options.scratch.free = [&](const MemoryInfo&, void* address, std::size_t size) {
    held -= size;
    operator delete(address, kAlignment);
  };
  {
    Engine engine(options);
    const Transfer reverse{.from = array.flip(0), .to = array};
    const Status refused = engine.copy(reverse).wait();
    EXPECT_THAT(refused, FailsWith(Code::out_of_memory, "`scratch` gave no"));
    EXPECT_FALSE(refused.destination_unspecified());
    exhausted = false;
    EXPECT_THAT(engine.copy(reverse).wait(), IsOk());
    EXPECT_TRUE(std::ranges::is_sorted(values, std::greater()));
    EXPECT_EQ(held, 4 * values.size());
  }
  EXPECT_EQ(held, 0);
}

}  // namespace
}  // namespace ferry::test
