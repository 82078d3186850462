// Pinned memories on a made-up machine with two NUMA nodes. Pages are not really placed there.

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <numeric>

#include "tests/support/engines.h"
#include "tests/support/statuses.h"

namespace ferry::test {
namespace {

class TwoNodes : public testing::Test {
 protected:
  /// An engine whose two emulated devices are near these nodes.
  Engine engine_near(int first, int second) const {
    for (const auto& [bus, node] : {std::pair("00", first), {"01", second}}) {
      const auto folder = root_ / "sys/bus/pci/devices" / ("ffff:" + std::string(bus) + ":00.0");
      std::filesystem::create_directories(folder);
      std::ofstream(folder / "numa_node") << node << '\n';
    }
    setenv("HWLOC_FSROOT", root_.c_str(), 1);
    setenv("HWLOC_COMPONENTS", "synthetic,stop", 1);
    setenv("HWLOC_SYNTHETIC", "numa:2 pu:1", 1);
    return Engine({.peer_access = false, .plugins = std::vector<std::string>{FERRY_HIP_PLUGIN}});
  }

  static const MemoryInfo& staging(const Engine& engine, std::size_t device) {
    return engine.memories()[engine.memories()[engine.device(device).id].staging.id];
  }

  void TearDown() override {
    for (const char* name : {"HWLOC_FSROOT", "HWLOC_COMPONENTS", "HWLOC_SYNTHETIC"}) unsetenv(name);
    std::filesystem::remove_all(root_);
  }

 private:
  std::filesystem::path root_ = testing::TempDir() + "ferry-sysfs-" + std::to_string(getpid());
};

TEST_F(TwoNodes, EachDeviceStagesOnItsOwn) {
  const Engine engine = engine_near(1, 0);
  EXPECT_EQ(staging(engine, 0).name, "pinned");
  EXPECT_EQ(staging(engine, 0).number, 1);
  EXPECT_EQ(staging(engine, 1).name, "pinned1");
  EXPECT_EQ(staging(engine, 1).number, 0);
}

TEST_F(TwoNodes, DevicesOnOneNodeShareAMemory) {
  const Engine engine = engine_near(1, 1);
  EXPECT_EQ(std::ranges::count(engine.memories(), MemoryKind::pinned, &MemoryInfo::kind), 1);
  EXPECT_EQ(staging(engine, 1).number, 1);
}

TEST_F(TwoNodes, AnUnknownOrForbiddenNodeIsNotNamed) {
  const Engine engine = engine_near(-1, 5);
  EXPECT_EQ(staging(engine, 0).memory, staging(engine, 1).memory);
  EXPECT_EQ(staging(engine, 0).number, std::nullopt);
}

TEST_F(TwoNodes, EveryDeviceReachesEveryPinnedMemory) {
  Engine engine = engine_near(0, 1);
  const Shape shape = row_major(1000);
  const Memory near = staging(engine, 0).memory;
  const Memory far = staging(engine, 1).memory;
  std::vector<int> first(1000);
  std::iota(first.begin(), first.end(), 1);
  std::vector<int> last(first.size());

  std::vector<Buffer> stops;
  View from = view(first.data(), shape);
  Event moved;
  for (const Memory memory : {engine.device(1), near, engine.device(1), engine.device(0), far, near,
                              far, engine.device(0)}) {
    const Buffer& to = stops.emplace_back(engine.allocate<int>(memory, shape));
    EXPECT_EQ(engine.locate(to.data() + to.size() - 1), memory);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(to.data()) % 256, 0);
    moved = engine.copy({.from = from, .to = to, .after = {moved}});
    from = to;
  }
  ASSERT_THAT(engine.copy({.from = from, .to = view(last.data(), shape), .after = {moved}}).wait(),
              IsOk());
  EXPECT_EQ(last, first);
}

}  // namespace
}  // namespace ferry::test
