#include "tests/channels/host/rig.h"

#include <hwy/targets.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <new>
#include <numeric>
#include <thread>

#include "channels/host/channel.h"
#include "kernels/host/effort.h"
#include "kernels/host/shapes.h"

namespace ferry::host::test {

std::vector<std::size_t> Random::order(std::size_t count) {
  std::vector<std::size_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  std::ranges::shuffle(numbers, engine_);
  return numbers;
}

Rig::~Rig() {
  for (const Slot& slot : slots_) munmap(slot.mapping.data(), slot.mapping.size());
}

Operand Rig::add(Range span) {
  const std::int64_t page = sysconf(_SC_PAGESIZE);
  const std::int64_t size = span.end - span.begin;
  const std::size_t length = round_up(size, page) + 2 * page;
  void* const mapped = mmap(nullptr, length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();

  Slot slot;
  slot.mapping = {static_cast<std::byte*>(mapped), length};
  slot.pages = slot.mapping.subspan(page, length - 2 * page);
  slot.bytes = random_.one_in(3) ? slot.pages.first(size) : slot.pages.last(size);
  mprotect(slot.pages.data(), slot.pages.size(), PROT_READ | PROT_WRITE);
  std::uint64_t state = random_.bits();
  for (std::size_t at = 0; at < slot.pages.size(); at += sizeof state) {
    state = (state ^ state >> 29) * 0xbf58476d1ce4e5b9U + 1;
    std::memcpy(&slot.pages[at], &state, sizeof state);
  }
  slots_.push_back(slot);
  bases_.push_back(slot.bytes.data());
  return {static_cast<std::uint32_t>(slots_.size() - 1), -span.begin};
}

testing::AssertionResult Rig::agrees(const Step& step, const Combine& combine,
                                     const std::function<void(Task&)>& run) {
  std::vector<std::vector<std::byte>> copies;
  std::vector<std::byte*> copied_bases;
  for (const Slot& slot : slots_) {
    copies.emplace_back(slot.pages.begin(), slot.pages.end());
    copied_bases.push_back(copies.back().data() + (slot.bytes.data() - slot.pages.data()));
  }
  Task expected{.step = &step, .bases = copied_bases.data()};
  run_reference(expected, combine);
  Task actual = task(step);
  run(actual);

  if (!actual.status.ok()) return testing::AssertionFailure() << actual.status.message();
  if (actual.bad.count != expected.bad.count || actual.bad.first != expected.bad.first) {
    return testing::AssertionFailure()
           << actual.bad.count << " bad points from " << actual.bad.first << ", not "
           << expected.bad.count << " from " << expected.bad.first;
  }
  for (std::size_t s = 0; s < slots_.size(); ++s) {
    const std::span<std::byte> pages = slots_[s].pages;
    if (pages.empty() || std::memcmp(pages.data(), copies[s].data(), pages.size()) == 0) continue;
    const Nest& nest = nests_of(step).front();
    auto failure = testing::AssertionFailure();
    failure << "slot " << s << " differs at byte "
            << &*std::ranges::mismatch(pages, copies[s]).in1 - bases_[s] << "; element "
            << nest.element << ", axes";
    for (const auto [extent, from, to] : nest.axes) {
      failure << " {" << extent << ", " << from << ", " << to << "}";
    }
    return failure;
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult Rig::channel_agrees(Step step, const Combine& combine) {
  const Points* const points = points_of(step);
  step.bytes = 0;
  for (const Nest& nest : nests_of(step)) {
    step.bytes += nest.bytes() * (points != nullptr ? points->count : 1);
  }
  step.transfer_bytes = std::max(
      step.bytes, random_.pick<std::int64_t>({0, kTuning.prefetch_bytes, 2 * kTuning.cached_bytes,
                                              2 * kTuning.cached_bytes}));
  return agrees(step, combine, [&](Task& subject) {
    IdleWorkers workers(random_.pick({1, 3, 16}), true);
    const auto channel = test_channel(workers);
    ASSERT_TRUE(channel->quote(step));
    if (random_.one_in(2) && channel->run_at_once(subject)) return;
    channel->accept(std::array{&subject}, false);
    finish(*channel, 1, random_.pick({1, 1, 3}));
  });
}

std::size_t IdleWorkers::place() const { return gettid() % count; }

std::unique_ptr<Channel> test_channel(IdleWorkers& workers) {
  static const std::vector<MemoryInfo> kMemories{{.memory = {0}, .kind = MemoryKind::host},
                                                 {.memory = {1}, .kind = MemoryKind::pinned},
                                                 {.memory = {2}, .kind = MemoryKind::device}};
  std::unique_ptr<Channel> channel = make_channel(kMemories, workers.count);
  dynamic_cast<Teamwork&>(*channel).meet(workers);
  return channel;
}

void finish(Channel& channel, std::size_t tasks, std::size_t threads) {
  std::atomic<std::size_t> returned = 0;
  const auto drive = [&] {
    while (returned < tasks) {
      std::vector<Task*> finished;
      if (channel.progress(finished) == Activity::idle) std::this_thread::yield();
      returned += finished.size();
    }
  };
  std::vector<std::thread> helpers;
  while (helpers.size() + 1 < threads) helpers.emplace_back(drive);
  drive();
  for (std::thread& helper : helpers) helper.join();
  EXPECT_EQ(returned, tasks);
}

void on_every_target(int count, const std::function<testing::AssertionResult(Random&)>& test) {
  // Each target gets seeds of its own, and --gtest_random_seed gives others still.
  std::uint64_t seed = std::uint64_t{1'000'000} * GTEST_FLAG_GET(random_seed);
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (int i = 0; i < count && !testing::Test::HasFailure(); ++i) {
      Random random(++seed);
      EXPECT_TRUE(test(random)) << "on " << hwy::TargetName(target) << " with seed " << seed;
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace ferry::host::test
