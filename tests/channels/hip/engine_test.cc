// The emulated channel under a whole engine.

#include <algorithm>
#include <atomic>

#include "ferry/ferry.h"
#include "tests/channels/hip/rig.h"

namespace ferry::hip {
namespace {

class UnderAnEngine : public testing::Test {
 protected:
  static EngineOptions options() {
    EngineOptions chosen;
    chosen.plugins = {FERRY_HIP_PLUGIN_PATH};
    chosen.staging_bytes = 64 << 10;
    chosen.on_unseen_failure = [](const Status&) {};
    return chosen;
  }

  void TearDown() override {
    emulation::reset();
    EXPECT_EQ(emulation::resources(), before_) << "something leaked";
  }

  /// Passes a matrix through both devices and back, with `inject` called just before. Returns
  /// whether it arrived.
  template <class Inject>
  static bool relay(const Inject& inject) {
    constexpr std::int64_t kSide = 96;
    Bytes first = random_bytes(kSide * kSide * sizeof(float), 1);
    Bytes last(first.size());
    std::array<std::atomic<int>, 5> completions{};
    std::vector<bool> succeeded;
    {
      Engine engine(options());
      const Shape rows = row_major(kSide, kSide);
      const Shape columns = column_major(kSide, kSide);
      const Buffer a = engine.allocate<float>(engine.device(0), columns);
      const Buffer b = engine.allocate<float>(engine.device(0), rows);
      const Buffer c = engine.allocate<float>(engine.device(1), columns);
      const Buffer d = engine.allocate<float>(engine.pinned(), columns);
      const std::array<View, 6> stops{
          view(reinterpret_cast<float*>(first.data()), rows), a, b, c, d,
          view(reinterpret_cast<float*>(last.data()), rows)};
      inject();
      std::vector<Event> events{Event()};
      for (std::size_t hop = 0; hop < completions.size(); ++hop) {
        events.push_back(
            engine.copy({.from = stops[hop], .to = stops[hop + 1], .after = {events.back()}}));
        events.back().then([&count = completions[hop]](const Status&) { ++count; });
      }
      for (const Event& event : events) succeeded.push_back(event.wait().ok());
    }
    emulation::reset();
    for (const std::atomic<int>& count : completions) EXPECT_EQ(count, 1);
    EXPECT_TRUE(std::ranges::is_partitioned(succeeded, std::identity()));
    EXPECT_EQ(last, succeeded.back() ? first : Bytes(first.size()));
    return succeeded.back();
  }

 private:
  emulation::Resources before_ = emulation::resources();
};

TEST_F(UnderAnEngine, AFailedCallFailsItsTransferAndTheDependants) {
  EXPECT_TRUE(relay([] {}));
  int failures = 0;
  for (std::uint64_t call = 0; call < 50; ++call) {
    SCOPED_TRACE(call);
    failures += relay([&] { emulation::fail_call(call); }) ? 0 : 1;
  }
  EXPECT_GT(failures, 0);
}

TEST_F(UnderAnEngine, ACrashedKernelDoesTheSame) {
  for (std::uint64_t kernel = 0; kernel < 2; ++kernel) {
    EXPECT_FALSE(relay([&] { emulation::crash_kernel(kernel); }));
  }
}

TEST_F(UnderAnEngine, RequestsThatArriveBehindALaunchShareTheNext) {
  constexpr std::int64_t kRequests = 500;
  Engine engine(options());
  const Buffer from = engine.allocate<double>(engine.device(0), row_major(kRequests));
  const Buffer to = engine.allocate<double>(engine.device(0), row_major(kRequests));
  for (const bool chained : {false, true}) {
    const auto commands = [&] {
      const std::vector<ChannelReport> reports = engine.channels();
      return std::ranges::find(reports, "hip0", &ChannelReport::name)->commands;
    };
    const std::uint64_t before = commands();
    emulation::hold_streams(true);
    std::vector<Event> events{Event()};
    for (std::int64_t i = 0; i < kRequests; ++i) {
      events.push_back(engine.copy({.from = from.slice({i, i + 1}),
                                    .to = to.slice({i, i + 1}),
                                    .after = {chained ? events.back() : Event()}}));
    }
    emulation::hold_streams(false);
    for (const Event& event : events) EXPECT_TRUE(event.wait().ok());
    EXPECT_LE(commands() - before, 4) << "chained: " << chained;
  }
}

}  // namespace
}  // namespace ferry::hip
