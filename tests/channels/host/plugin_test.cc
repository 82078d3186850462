#include "channels/host/plugin.h"

#include <gtest/gtest.h>
#include <hwloc.h>

#include <cstring>

namespace ferry::host::test {
namespace {

class HostPlugin : public testing::Test {
 protected:
  HostPlugin() { hwloc_topology_init(&topology_); }
  ~HostPlugin() override { hwloc_topology_destroy(topology_); }

  std::unique_ptr<Plugin> start() {
    hwloc_topology_load(topology_);
    return plugin_table().create({.options = &options_, .topology = topology_});
  }

  EngineOptions options_;
  hwloc_topology_t topology_ = nullptr;
};

TEST_F(HostPlugin, ListsEachNodeByItsSystemNumber) {
  ASSERT_EQ(hwloc_topology_set_synthetic(topology_, "numa:2(memory=1048576 indexes=0,4) pu:1"), 0);
  const std::vector<MemoryInfo> memories = start()->memories();
  ASSERT_EQ(memories.size(), 3);
  EXPECT_EQ(memories[0].name, "host");
  EXPECT_EQ(memories[0].bytes, 2 << 20);
  EXPECT_EQ(memories[2].name, "numa4");
  EXPECT_EQ(memories[2].number, 4);
  EXPECT_EQ(memories[2].memory, Memory{2});
}

TEST_F(HostPlugin, AlignsSmallAndLargeAllocations) {
  const auto plugin = start();
  for (const Memory memory : {Memory{0}, Memory{1}}) {
    for (const std::size_t size : {1, 5000, (2 << 20) + 1}) {
      void* const address = plugin->allocate(memory, size);
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(address) % (size < 2 << 20 ? 256 : 2 << 20), 0);
      std::memset(address, 1, size);
      plugin->free(memory, address, size);
    }
  }
}

TEST_F(HostPlugin, RefusesAnImpossibleSize) {
  const auto plugin = start();
  EXPECT_THROW(plugin->allocate({}, SIZE_MAX), Error);
  EXPECT_THROW(plugin->allocate({}, std::size_t{1} << 59), Error);
}

}  // namespace
}  // namespace ferry::host::test
