// The emulated channel under a whole engine.

#include <algorithm>

#include "ferry/ferry.h"
#include "tests/channels/hip/rig.h"

namespace ferry::hip {
namespace {

class UnderAnEngine : public testing::Test {
 protected:
  static EngineOptions options() {
    EngineOptions chosen;
    chosen.plugins = {FERRY_HIP_PLUGIN_PATH};
    return chosen;
  }

  void TearDown() override {
    emulation::reset();
    EXPECT_EQ(emulation::resources(), before_) << "something leaked";
  }

 private:
  emulation::Resources before_ = emulation::resources();
};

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
