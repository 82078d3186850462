// The host's memory runs out at each allocation that the plugin makes, once or for a while. `Rig`
// checks that each task comes back once, in order, and that nothing of the driver's leaks.

#include <atomic>
#include <thread>

#include "ferry/device/streams.h"
#include "ferry/ipc.h"
#include "tests/channels/hip/owner.h"
#include "tests/channels/hip/relay.h"
#include "tests/heap/heap.h"

namespace ferry::hip {
namespace {

using test::Shortage;

const bool kHoldsAllowed = (device::allow_holds(), true);

class NoMemory : public testing::TestWithParam<std::tuple<int, Shortage::Kind>> {
 protected:
  /// Calls `trial` with a fresh rig for each allocation in turn, until `starved` finds none left.
  template <class Trial>
  void sweep(const Trial& trial) {
    const int first = std::get<int>(GetParam());
    for (granted_ = 0; struck_ && !HasFailure(); ++granted_) {
      SCOPED_TRACE(granted_);
      Rig rig({.devices = std::vector{first, 1 - first}});
      trial(rig);
    }
    EXPECT_GT(granted_, 2);
  }

  /// Says whether `call` returned.
  template <class Call>
  bool starved(const Call& call) {
    const Shortage shortage(granted_, std::get<Shortage::Kind>(GetParam()),
                            emulation::inside_driver);
    bool returned = false;
    try {
      call();
      returned = true;
    } catch (const std::bad_alloc&) {
      // Either may say so.
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), Code::out_of_memory);
    }
    struck_ = shortage.struck();
    return returned;
  }

  template <class T>
  static T& extension(Rig& rig) {
    return *static_cast<T*>(rig.plugin().extension(kDevice0, T::kName));
  }

 private:
  std::int64_t granted_ = 0;
  bool struck_ = true;
};
INSTANTIATE_TEST_SUITE_P(Devices, NoMemory,
                         testing::Combine(testing::Values(0, 1),
                                          testing::Values(Shortage::Kind::once,
                                                          Shortage::Kind::for_good)));

TEST_P(NoMemory, InAcceptOrProgressFailsTheDependantsAndNothingLater) {
  constexpr int kPolls = 20;
  sweep([&](Rig& rig) {
    Relay relay(rig);
    emulation::poll_patiently(true);
    bool accepted = false;
    const bool returned = starved([&] {
      rig.submit();
      accepted = true;
      for (int poll = 0; poll < kPolls && rig.progress() != Activity::idle; ++poll) {
        std::this_thread::yield();
      }
    });
    EXPECT_EQ(returned, accepted) << "progress threw";
    if (!accepted) rig.submit();
    rig.finish();
    relay.check(Code::out_of_memory);

    Relay again(rig);
    rig.run();
    EXPECT_EQ(again.check(), again.size());
  });
}

TEST_P(NoMemory, InAllocatingPinningOrFreeingLeaksNothing) {
  Bytes own(kSmall);
  sweep([&](Rig& rig) {
    Plugin& plugin = rig.plugin();
    starved([&] {
      for (const Memory memory : {kPinned, kDevice0}) {
        plugin.free(memory, plugin.allocate(memory, kSmall), kSmall);
        plugin.pin(own.data(), own.size());
        plugin.unpin(own.data());
      }
    });
    EXPECT_EQ(plugin.identify(own.data()), std::nullopt);
  });
}

TEST_P(NoMemory, InWatchingOrHoldingLeavesNoStreamHeldAndNoWatchUnanswered) {
  sweep([&](Rig& rig) {
    Streams& streams = extension<Streams>(rig);
    hipStream_t stream = nullptr;
    ASSERT_EQ(hipSetDevice(std::get<int>(GetParam())), hipSuccess);
    ASSERT_EQ(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking), hipSuccess);
    ASSERT_EQ(hipSetDevice(0), hipSuccess);
    std::atomic<int> answers = 0;
    Streams::Release release;
    const bool watched = starved([&] {
      release = streams.hold(stream, nullptr);
      streams.watch_stream(stream, [&](const Status&) { ++answers; });
      std::exchange(release, nullptr)(Code::ok);
      while (answers == 0) std::this_thread::yield();
    });
    if (release) release(Code::ok);
    EXPECT_EQ(hipStreamSynchronize(stream), hipSuccess);
    rig.plugin().stop();
    EXPECT_EQ(answers, watched ? 1 : 0);
    EXPECT_EQ(hipStreamDestroy(stream), hipSuccess);
  });
}

TEST_P(NoMemory, InOpeningOrClosingLeavesNothingMapped) {
  const test::Owner owner(kSmall);
  sweep([&](Rig& rig) {
    starved([&] {
      const Ipc::Mapping first = extension<Ipc>(rig).open(owner.offer().all.handle);
      const Ipc::Mapping second = extension<Ipc>(rig).open(owner.offer().second_half.handle);
    });
    EXPECT_EQ(extension<Ipc>(rig).open(owner.offer().all.handle).size, 4 * kSmall);
  });
}

}  // namespace
}  // namespace ferry::hip
