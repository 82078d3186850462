// Memory and counts grow no faster than the job. Times are only recorded: see them with
// --gtest_output=xml.

#include <ctime>
#include <numeric>

#include "tests/conformance/random.h"
#include "tests/heap/heap.h"
#include "tests/support/engines.h"
#include "tests/support/statuses.h"

namespace ferry::test {
namespace {

constexpr int kMillion = 1'000'000;
/// What an engine's pools and caches may keep of a flood of small requests.
constexpr std::int64_t kKeptBytes = 16 << 20;

class Growth : public testing::Test {
 public:
  Event increment(const Events& after) {
    return engine.reduce({.from = one, .to = counter, .with = add, .after = after});
  }

  Engine engine{host_options()};
  int count = 0;
  Side one = constant(1);
  View counter = view(&count, Shape());
  Reduction add = sum<int>();
  std::int64_t bytes_at_first = heap_use().bytes;
};

TEST_F(Growth, TenMillionRequestsLeaveMemoryFlat) {
  constexpr int kBurst = 100;
  std::vector<std::uint8_t> bytes(1 << 20);
  const View from = view(bytes.data(), column_major(64));
  const Transfer plain{.from = from, .to = view(bytes.data() + 64, column_major(64))};
  std::atomic<int> calls = 0;
  std::int64_t after_a_million = 0;
  for (int made = 0; made < 10 * kMillion; made += kBurst) {
    if (made == kMillion) after_a_million = heap_use().bytes;
    // A shape never seen before, a refusal, a cancellation, a chain, and then the common case.
    const Layout fresh = Layout::strided(Box::of({2}), 1, {128 + made / kBurst});
    UserEvent gate;
    Event last = engine.copy({.from = from.slice({0, 2}), .to = view(bytes.data() + 128, fresh)});
    ASSERT_FALSE(engine.copy({.from = from}).wait().ok());
    const Event cancelled = increment({gate});
    cancelled.cancel();
    cancelled.then([&](const Status&) { ++calls; });
    for (int i = 0; i < 10; ++i) last = increment({gate, last});
    gate.trigger();
    for (int i = 13; i < kBurst; ++i) engine.copy(plain);
    ASSERT_THAT(last.wait(), IsOk());
  }
  EXPECT_EQ(count, kMillion);
  EXPECT_EQ(calls, 10 * kMillion / kBurst);
  RecordProperty("bytes_after_one_million", std::to_string(after_a_million));
  RecordProperty("bytes_after_ten_million", std::to_string(heap_use().bytes));
  EXPECT_LT(heap_use().bytes, after_a_million + (1 << 20));
}

TEST_F(Growth, ChainOfAMillionSucceedsOrFailsAndIsThenFreed) {
  for (const bool fails : {true, false}) {
    UserEvent gate;
    Event last = gate;
    for (int i = 0; i < kMillion; ++i) last = increment({last});
    fails ? gate.fail("no fuel") : gate.trigger();
    EXPECT_EQ(last.wait().message(), fails ? "a precondition failed: no fuel" : "");
    EXPECT_EQ(count, fails ? 0 : kMillion);
    EXPECT_LT(heap_use().bytes, bytes_at_first + kKeptBytes);
  }
}

TEST_F(Growth, FanInOfAMillionCompletes) {
  UserEvent gate;
  int seen = 0;
  Transfer last{.from = counter, .to = view(&seen, Shape())};
  for (int i = 0; i < kMillion; ++i) last.after.push_back(increment({gate}));
  Event event = engine.copy(std::exchange(last, {}));
  gate.trigger();
  EXPECT_THAT(std::exchange(event, {}).wait(), IsOk());
  EXPECT_EQ(seen, kMillion);
  EXPECT_LT(heap_use().bytes, bytes_at_first + kKeptBytes);
}

/// Makes and runs a job of some size, over bytes that it is lent, 64 for each of its parts.
struct Job {
  const char* name;
  std::int64_t size;
  std::function<Event(Engine& engine, std::int64_t size, std::byte* from, std::byte* to)> run;

  friend std::ostream& operator<<(std::ostream& out, const Job& job) { return out << job.name; }
};

Event boxes(Engine& engine, std::int64_t count, std::byte* from, std::byte* to,
            std::int64_t length) {
  conformance::Random random(1);
  std::vector<std::int64_t> words;
  for (const std::int64_t cell : random.permutation(static_cast<std::size_t>(count))) {
    words.insert(words.end(), {cell % 100 * 8, cell / 100 * 8, random.between(1, 7),
                               std::min(length, count / 100 * 8 - cell / 100 * 8)});
  }
  const Shape shape = column_major(800, count / 100 * 8);
  return engine.copy(
      {.from = view(from, shape), .to = view(to, shape), .domain = Domain(2, words)});
}

Event unlike_fields(Engine& engine, std::int64_t count, std::byte* from, std::byte* to) {
  std::vector<std::int64_t> sizes;
  while (std::ssize(sizes) < count) sizes.push_back(1 + std::ssize(sizes) % 7);
  return engine.copy({.from = view(from, Layout::array_of_structs(column_major(8), sizes)),
                      .to = view(to, Layout::struct_of_arrays(column_major(8), sizes))});
}

Event pieces(Engine& engine, std::int64_t count, std::byte* from, std::byte* to) {
  const auto pieced = [count](std::byte* bytes, std::int64_t length) {
    std::vector<View> views;
    for (std::int64_t lo = 0; lo < 30 * count; lo += length) {
      views.push_back(view(bytes + 2 * lo, column_major(length).starting_at({lo})));
    }
    return View::of_pieces(views);
  };
  return engine.copy({.from = pieced(from, 30), .to = pieced(to, 20)});
}

Event requests(Engine& engine, std::int64_t count, std::byte* from, std::byte* to) {
  UserEvent gate;
  std::vector<Event> all;
  for (std::int64_t at = 0; at < 64 * count; at += 64) {
    const Shape shape = column_major(64);
    all.push_back(
        engine.copy({.from = view(from + at, shape), .to = view(to + at, shape), .after = {gate}}));
  }
  gate.trigger();
  return Event::merge(all);
}

class Tenfold : public testing::TestWithParam<Job> {
 protected:
  struct Cost {
    std::int64_t peak_bytes;
    std::int64_t commands;
  };

  static Cost cost_of(std::int64_t size) {
    std::vector<std::byte> from(static_cast<std::size_t>(64 * size), std::byte{1});
    std::vector<std::byte> to(from.size());
    Engine engine(host_options());
    reset_heap_peak();
    const HeapUse before = heap_use();
    const std::clock_t start = std::clock();
    EXPECT_THAT(GetParam().run(engine, size, from.data(), to.data()).wait(), IsOk());
    RecordProperty("cpu_microseconds_at_" + std::to_string(size),
                   std::to_string(std::clock() - start));
    const HeapUse after = heap_use();
    RecordProperty("peak_bytes_at_" + std::to_string(size),
                   std::to_string(after.peak_bytes - before.bytes));
    EXPECT_GE(std::ranges::count(to, from[0]), size);
    return {after.peak_bytes - before.bytes,
            static_cast<std::int64_t>(engine.channels()[0].commands)};
  }
};

TEST_P(Tenfold, TheJobTakesAtMostAboutTenTimesAsMuch) {
  const Cost once = cost_of(GetParam().size);
  const Cost tenfold = cost_of(10 * GetParam().size);
  // Vectors grow by doubling, so one may be 16 times as long.
  EXPECT_LE(tenfold.peak_bytes, 17 * once.peak_bytes);
  EXPECT_LE(tenfold.commands, 11 * once.commands);
}

INSTANTIATE_TEST_SUITE_P(
    , Tenfold,
    testing::Values(Job{"Boxes", 100'000, [](auto&&... given) { return boxes(given..., 5); }},
                    Job{"OverlappingBoxes", 20'000,
                        [](auto&&... given) { return boxes(given..., 20); }},
                    Job{"Fields", 4'096, unlike_fields}, Job{"Pieces", 2'000, pieces},
                    Job{"Requests", 10'000, requests}),
    testing::PrintToStringParamName());

}  // namespace
}  // namespace ferry::test
