#include <gmock/gmock.h>
#include <sys/mman.h>

#include <cstring>

#include "ferry/device/hip.h"
#include "tests/channels/hip/rig.h"

namespace ferry::hip {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::int64_t kSize = 4096;

EngineOptions with_devices(std::vector<int> devices) {
  EngineOptions options;
  options.devices = std::move(devices);
  return options;
}

TEST(Plugin, ListsPinnedMemoryAndTheChosenDevices) {
  Rig rig(with_devices({1}));
  const std::vector<MemoryInfo> memories = rig.plugin().memories();
  ASSERT_EQ(memories.size(), 2);
  EXPECT_EQ(memories[0].name, "pinned");
  EXPECT_EQ(memories[1].name, "device0");
  EXPECT_EQ(memories[1].number, 1);
  EXPECT_EQ(memories[1].staging, kPinned);
}

TEST(Plugin, SaysWhyItCannotStart) {
  EXPECT_THAT([] { Rig(with_devices({2})); }, ThrowsMessage<Error>(HasSubstr("device 2, of 2")));
  EXPECT_THAT([] { Rig(with_devices({0, 0})); }, ThrowsMessage<Error>(HasSubstr("twice")));
  EXPECT_THAT([] { Rig(with_devices({})); }, ThrowsMessage<Error>(HasSubstr("empty")));
  emulation::fail_call(0);
  EXPECT_THAT([] { Rig(); }, ThrowsMessage<Error>(HasSubstr("no usable GPU")));
}

TEST(Plugin, SaysWhenMemoryRunsOut) {
  Rig rig;
  EXPECT_THAT([&] { rig.plugin().allocate(kDevice0, std::size_t{1} << 50); },
              testing::Throws<Error>(testing::Property(&Error::code, Code::out_of_memory)));
}

TEST(Plugin, LeavesOtherDevicesAlone) {
  emulation::reset();
  ASSERT_EQ(hipSetDevice(0), hipSuccess);
  Rig rig;
  EXPECT_FALSE(emulation::has_context(1));
  std::byte* source = rig.allocate(kDevice1, Bytes(kSize));
  void* target = rig.plugin().allocate(kPinned, kSize);
  rig.add(copy_step(kDevice1, kPinned, kSize), {source, static_cast<std::byte*>(target)});
  rig.run(1);
  rig.finish(0);
  rig.plugin().free(kPinned, target, kSize);

  int current = -1;
  ASSERT_EQ(hipGetDevice(&current), hipSuccess);
  EXPECT_EQ(current, 0);
  EXPECT_FALSE(emulation::has_context(0));
  EXPECT_TRUE(emulation::has_context(1));
}

TEST(Plugin, IdentifiesAddresses) {
  Rig rig;
  for (const Memory memory : {kPinned, kDevice0, kDevice1}) {
    EXPECT_EQ(rig.plugin().identify(rig.allocate(memory, Bytes(kSize)) + kSize - 1), memory);
  }
  Bytes own(kSize);
  EXPECT_EQ(rig.plugin().identify(own.data()), std::nullopt);
  EXPECT_EQ(rig.plugin().pin(own.data(), kSize), kPinned);
  EXPECT_EQ(rig.plugin().identify(&own.back()), kPinned);
  EXPECT_THROW(rig.plugin().pin(own.data(), kSize), Error);
  rig.plugin().unpin(own.data());
  EXPECT_EQ(rig.plugin().identify(own.data()), std::nullopt);
}

TEST(Plugin, KernelsUseTheDevicesAddressOfRegisteredMemory) {
  Rig rig;
  // The emulation gives shared mappings another address.
  void* mapping = mmap(nullptr, kSize, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(mapping, MAP_FAILED);
  auto* own = static_cast<std::byte*>(mapping);
  const Bytes contents = random_bytes(kSize / 2, 1);
  std::memcpy(own, contents.data(), contents.size());
  rig.plugin().pin(own, kSize);
  std::byte* middle = rig.allocate(kDevice0, Bytes(kSize / 2));

  Step up = copy_step(kPinned, kDevice0, kSize / 2);
  std::get<Pairs>(up.shape).nests[0].from.offset = -2 * kSize;  // Its base lies outside.
  rig.add(up, {own + 2 * kSize, middle});
  rig.add(copy_step(kDevice0, kPinned, kSize / 2), {middle, own + kSize / 2}, true);
  mprotect(own, kSize, PROT_NONE);
  rig.submit(0, true);  // Urgent tasks go by kernel.
  rig.finish();
  mprotect(own, kSize, PROT_READ);
  EXPECT_EQ(Bytes(own + kSize / 2, own + kSize), contents);
  rig.plugin().unpin(own);
  munmap(own, kSize);
}

}  // namespace
}  // namespace ferry::hip
