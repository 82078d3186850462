// A fault at every call of the driver, and a crash of every kernel, under a whole engine.

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <deque>
#include <functional>
#include <numeric>
#include <thread>

#include "ferry/device/streams.h"
#include "ferry/driver.h"
#include "ferry/ipc.h"
#include "tests/channels/hip/owner.h"
#include "tests/emulation/control.h"
#include "tests/support/engines.h"
#include "tests/support/statuses.h"

namespace ferry::test {
namespace {

const bool kHoldsAllowed = (device::allow_holds(), true);

using Word = std::uint32_t;
constexpr std::int64_t kSide = 48;
constexpr std::int64_t kWords = kSide * kSide;

Status outcome(const Event& event) {
  return event.wait_for(std::chrono::minutes(1)).value_or(Status(Code::busy, "timed out"));
}

/// A matrix that starts and ends on the host, and passes through stages that each need the last.
class Journey {
 public:
  using Stage = std::function<Event(const Event& previous)>;

  explicit Journey(Engine& on) : engine(on), at(view(first_.data(), row_major(kSide, kSide))) {
    std::iota(first_.begin(), first_.end(), 1);
  }

  const Buffer& allocate(Memory memory, const Layout& layout) {
    return buffers_.emplace_back(engine.allocate(memory, layout, Scalar::uint32));
  }
  const Buffer& matrix(Memory memory, const Shape& shape = row_major(kSide, kSide)) {
    return allocate(memory, Layout::dense(shape, sizeof(Word)));
  }
  void then(Stage stage) { stages_.push_back(std::move(stage)); }
  void then(Transfer transfer) {
    then([this, transfer = std::move(transfer)](const Event& previous) mutable {
      transfer.after = {previous};
      return engine.submit(transfer);
    });
  }
  void go_to(const View& next, int priority = 0) {
    then({.from = std::exchange(at, next), .to = next, .priority = priority});
  }
  /// Keeps something until the journey ends.
  void keep(std::shared_ptr<void> thing) { kept_.push_back(std::move(thing)); }

  /// Says whether the matrix arrived.
  bool travel() {
    std::vector<Word> last(kWords);
    std::vector<Event> events{Event()};
    for (const Stage& stage : stages_) events.push_back(stage(events.back()));
    events.push_back(engine.copy(
        {.from = at, .to = view(last.data(), row_major(kSide, kSide)), .after = {events.back()}}));
    std::vector<Status> statuses;
    for (const Event& event : events) {
      event.then([&count = completions.emplace_back()](const Status&) { ++count; });
      statuses.push_back(outcome(event));
      if (!statuses.back().ok()) {
        EXPECT_THAT(statuses.back().message(), testing::HasSubstr("injected"));
      }
    }
    EXPECT_TRUE(std::ranges::is_partitioned(statuses, &Status::ok)) << "a dependant ran";
    if (!statuses.back().destination_unspecified()) {
      EXPECT_EQ(last, statuses.back().ok() ? first_ : std::vector<Word>(kWords));
    }
    return statuses.back().ok();
  }

 private:
  std::vector<Word> first_ = std::vector<Word>(kWords);
  std::vector<std::shared_ptr<void>> kept_;
  std::deque<Buffer> buffers_;
  std::vector<Stage> stages_;

 public:
  Engine& engine;
  const Memory near = engine.device(0);
  const Memory far = engine.device(1);
  View at;
  const Owner* owner = nullptr;
  std::deque<std::atomic<int>> completions;
};

void through_every_memory(Journey& j) {
  j.go_to(j.matrix(j.near, column_major(kSide, kSide)));
  j.go_to(j.matrix(j.near));
  j.go_to(j.matrix(j.far, column_major(kSide, kSide)));
  j.go_to(j.matrix(j.near, column_major(kSide, kSide)));
  j.go_to(j.matrix(j.engine.pinned(), column_major(kSide, kSide)));
}

void urgently_through_registered_memory(Journey& j) {
  // The emulation gives shared mappings another address on a device.
  constexpr std::size_t kBytes = kWords * sizeof(Word);
  void* pages = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  const auto pinned = std::shared_ptr<Buffer>(new Buffer(j.engine.pin(pages, kBytes)),
                                              [pages](const Buffer* buffer) {
                                                delete buffer;
                                                munmap(pages, kBytes);
                                              });
  j.keep(pinned);
  j.go_to(j.matrix(j.near), 1);
  j.go_to(pinned->view(Layout::dense(row_major(kSide, kSide), sizeof(Word))), 1);
  j.go_to(j.matrix(j.near), 1);
}

void by_boxes_and_indices(Journey& j) {
  j.go_to(j.matrix(j.near));
  const View sparse = j.matrix(j.near);
  for (const std::int64_t colour : {0, 1}) {
    std::vector<Box> squares;
    for (std::int64_t square = 0; square < kWords / 16; ++square) {
      const auto [y, x] = std::div(square, kSide / 4);
      if ((x + y) % 2 == colour) squares.push_back({{4 * y, 4 * x}, {4, 4}});
    }
    j.then({.from = j.at, .to = sparse, .domain = Domain(squares)});
  }
  std::vector<std::int32_t> backwards(kSide);
  std::iota(backwards.rbegin(), backwards.rend(), 0);
  const View gathered = j.matrix(j.near);
  j.at = j.matrix(j.near);
  j.then({.from = sparse.at(index_list(backwards)), .to = gathered});
  j.then({.from = gathered, .to = j.at.at(index_list(backwards))});
}

void by_reductions(Journey& j) {
  j.go_to(j.matrix(j.near));
  for (const std::int64_t stride : {4, 5}) {  // By atomics, and under locks.
    const View sums = j.allocate(
        j.near, Layout::strided(Box::of({kSide, kSide}), sizeof(Word), {kSide * stride, stride}));
    j.then({.from = constant(Word{0}), .to = sums});
    j.then({.from = std::exchange(j.at, sums), .to = sums, .with = sum<Word>()});
  }
}

void by_the_drivers_pitched_copy(Journey& j) {
  const Layout wide = Layout::strided(Box::of({64, 4096}), sizeof(Word), {20 << 10, 4});
  const View up = j.allocate(j.engine.pinned(), wide);
  const View down = j.allocate(j.near, wide);
  j.go_to(up.slice({0, kSide}, {0, kSide}));
  j.then({.from = up, .to = down});
  j.at = down.slice({0, kSide}, {0, kSide});
}

void through_a_callers_stream(Journey& j) {
  hipStream_t stream = nullptr;
  hipEvent_t event = nullptr;
  EXPECT_EQ(hipSetDevice(*j.engine.memories()[j.near.id].number), hipSuccess);
  EXPECT_EQ(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking), hipSuccess);
  EXPECT_EQ(hipEventCreateWithFlags(&event, hipEventDisableTiming), hipSuccess);
  EXPECT_EQ(hipEventRecord(event, stream), hipSuccess);
  j.keep({stream, hipStreamDestroy});
  j.keep({event, hipEventDestroy});
  auto* status = j.matrix(j.near).data<std::uint32_t>();
  j.go_to(j.matrix(j.near));
  j.then([&j, stream, event, status](const Event& previous) {
    UserEvent held;
    held.trigger(thrown_by([&] { device::hold(j.engine, j.near, stream, previous, status); }));
    return Event::merge({previous, held, device::after(j.engine, j.near, stream),
                         device::after(j.engine, j.near, event)});
  });
}

void through_another_process(Journey& j) {
  const View before = j.matrix(j.far);
  const View after = j.matrix(j.far, column_major(kSide, kSide));
  j.go_to(before);
  j.then([&j, before, after](const Event& previous) {
    Ipc::Mapping mapping;
    UserEvent opened;
    opened.trigger(
        thrown_by([&] { mapping = j.engine.extension<Ipc>()->open(j.owner->offer().all.handle); }));
    if (!mapping.bytes) return Event::merge({previous, opened});
    const Buffer bytes = Buffer::adopt(mapping.bytes, mapping.size, mapping.memory);
    const View theirs = bytes.view(Layout::dense(row_major(kSide, kSide), sizeof(Word)));
    const Event put = j.engine.copy({.from = before, .to = theirs, .after = {previous}});
    return j.engine.copy({.from = theirs, .to = after, .after = {put}});
  });
  j.at = after;
}

struct Scenario {
  const char* name;
  void (*plan)(Journey&);
  bool peer_access = true;
};

constexpr std::array kScenarios{
    Scenario{"WithPeers", through_every_memory},
    Scenario{"WithoutPeers", through_every_memory, false},
    Scenario{"Registered", urgently_through_registered_memory},
    Scenario{"Irregular", by_boxes_and_indices},
    Scenario{"Reductions", by_reductions},
    Scenario{"Pitched", by_the_drivers_pitched_copy},
    Scenario{"Streams", through_a_callers_stream},
    Scenario{"Mapped", through_another_process},
};

/// The two emulated devices report completion in different ways.
EngineOptions options_with(int first, bool peer_access = true) {
  EngineOptions options{.devices = std::vector{first, 1 - first},
                        .peer_access = peer_access,
                        .plugins = std::vector<std::string>{FERRY_HIP_PLUGIN}};
  options.on_unseen_failure = [](const Status&) {};
  return options;
}

/// Calls `trial` with 0, 1 and so on, until its fault is not reached. Gives the number reached.
std::uint64_t sweep(const std::function<void(std::uint64_t)>& trial) {
  for (std::uint64_t skipped = 0;; ++skipped) {
    SCOPED_TRACE(skipped);
    const emulation::Resources before = emulation::resources();
    emulation::poll_patiently(true);
    trial(skipped);
    const bool unreached = emulation::fault_pending();
    emulation::reset();
    EXPECT_EQ(emulation::resources(), before) << "something leaked";
    if (unreached || testing::Test::HasFailure()) return skipped;
  }
}

class Sweep : public testing::TestWithParam<std::tuple<Scenario, int>> {
 protected:
  void SetUp() override {
    if (scenario().plan == through_another_process) owner_.emplace(kWords);
  }
  static Scenario scenario() { return std::get<Scenario>(GetParam()); }

  /// Calls `use` with the scenario's journey, on a fresh engine.
  void with_journey(const std::function<void(Journey&)>& use) {
    std::optional<Engine> engine(options_with(std::get<int>(GetParam()), scenario().peer_access));
    Journey journey(*engine);
    journey.owner = owner_ ? &*owner_ : nullptr;
    scenario().plan(journey);
    use(journey);
    engine.reset();
    for (const std::atomic<int>& count : journey.completions) EXPECT_EQ(count, 1);
  }

 private:
  std::optional<Owner> owner_;
};
INSTANTIATE_TEST_SUITE_P(Scenarios, Sweep,
                         testing::Combine(testing::ValuesIn(kScenarios), testing::Values(0, 1)),
                         [](const auto& test) {
                           return std::get<Scenario>(test.param).name +
                                  std::to_string(std::get<int>(test.param));
                         });

TEST_P(Sweep, AFailedCallFailsItsDependantsAndNothingElse) {
  int failures = 0;
  sweep([&](std::uint64_t skipped) {
    with_journey([&](Journey& journey) {
      emulation::fail_call(skipped);
      if (journey.travel()) return;
      ++failures;
      EXPECT_TRUE(journey.travel());
    });
  });
  EXPECT_GT(failures, 3);  // How many calls there are depends on what shares a launch.
}

TEST_P(Sweep, ACrashFailsOneDeviceAndLeavesTheOtherAndTheHost) {
  const std::uint64_t kernels = sweep([&](std::uint64_t skipped) {
    with_journey([&](Journey& journey) {
      emulation::crash_kernel(skipped);
      const bool arrived = journey.travel();
      if (emulation::fault_pending()) return;
      EXPECT_FALSE(arrived);
      const auto works = [&](Memory memory) {
        Journey visit(journey.engine);
        if (!thrown_by([&] { visit.go_to(visit.matrix(memory)); }).ok()) return false;
        visit.go_to(visit.matrix(journey.engine.pinned(), column_major(kSide, kSide)));
        const bool ok = visit.travel();
        for (const std::atomic<int>& count : visit.completions) {
          while (count == 0) std::this_thread::yield();
        }
        return ok;
      };
      EXPECT_NE(works(journey.near), works(journey.far));
      EXPECT_TRUE(works(Engine::host()));
    });
  });
  EXPECT_GT(kernels, 0);
}

TEST(SweepOutsideTransfers, AFailedCallThrowsAndLeaksNothing) {
  std::array<Word, 4> own{1, 2, 3, 4};
  int failures = 0;
  sweep([&](std::uint64_t skipped) {
    emulation::fail_call(skipped);
    const Status status = thrown_by([&] {
      Engine engine(options_with(0));
      const Buffer pinned = engine.pin(own.data(), sizeof own);
      const Buffer staging = engine.allocate<Word>(engine.pinned(), row_major(own.size()));
      const Buffer near = engine.allocate<Word>(engine.device(0), row_major(own.size()));
      EXPECT_EQ(engine.locate(near.data()), near.memory());
      EXPECT_EQ(engine.locate(own.data()), engine.pinned());
      Driver& driver = *engine.extension<Driver>(near.memory());
      driver.fill(near.data(), std::byte{0}, near.size());
      driver.copy(near.data(), own.data(), sizeof own);
      driver.copy(staging.data(), near.data(), sizeof own);
      EXPECT_EQ(std::memcmp(staging.data(), own.data(), sizeof own), 0);
      EXPECT_TRUE(engine.extension<Ipc>()->share(near.data(), near.size()) ||
                  !emulation::fault_pending());
    });
    EXPECT_TRUE(status.ok() || !emulation::fault_pending()) << status.message();
    failures += status.ok() ? 0 : 1;
  });
  EXPECT_GT(failures, 10);
}

}  // namespace
}  // namespace ferry::test
