// What the channel's ways of sharing out work mean for a caller.

#include <gtest/gtest.h>
#include <sched.h>

#include <algorithm>
#include <cstdint>
#include <thread>
#include <vector>

#include "ferry/ferry.h"

namespace ferry {
namespace {

TEST(HostBacklog, CanStillBeOvertakenAndCancelled) {
  constexpr std::int64_t kBytes = 512 << 10;
  constexpr std::int64_t kCopies = 12;
  std::vector<char> source(kBytes, 1);
  std::vector<char> destination((kCopies + 1) * kBytes);
  Engine engine({.cores = {static_cast<unsigned>(sched_getcpu())},
                 .plugins = std::vector<std::string>{},
                 .wake = [] {}});
  const auto copy = [&](std::int64_t slot, int priority) {
    return engine.copy({.from = view(source.data(), row_major(kBytes)),
                        .to = view(destination.data() + slot * kBytes, row_major(kBytes)),
                        .priority = priority});
  };

  std::vector<Event> backlog;
  backlog.reserve(kCopies);
  for (std::int64_t slot = 0; slot < kCopies; ++slot) backlog.push_back(copy(slot, -1));
  const Event overtaker = copy(kCopies, 0);
  while (!overtaker.done()) engine.progress();
  EXPECT_FALSE(backlog.back().done());

  backlog.back().cancel();
  EXPECT_EQ(backlog.back().wait().code(), Code::cancelled);
  EXPECT_EQ(destination[(kCopies - 1) * kBytes], 0);
  EXPECT_TRUE(backlog[kCopies - 2].wait().ok());
}

/// Long enough streaks that workers are woken to help inside submits, and floods are handed over.
TEST(HostStreams, ArriveWholeFromOneThreadAndFromSeveral) {
  constexpr std::int64_t kBytes = 8 << 20;
  Engine engine({.plugins = std::vector<std::string>{}});
  const auto stream = [&] {
    std::vector<char> source(kBytes);
    std::vector<char> destination(kBytes);
    char value = 0;
    for (const std::int64_t size : {4 << 10, 128 << 10, 512 << 10, 4 << 20}) {
      for (const bool waits : {true, false}) {
        std::ranges::fill(source, ++value);
        std::vector<Event> events;
        for (std::int64_t at = 0; at < kBytes; at += size) {
          events.push_back(engine.copy({.from = view(&source[at], row_major(size)),
                                        .to = view(&destination[at], row_major(size))}));
          EXPECT_TRUE(!waits || events.back().wait().ok());
        }
        EXPECT_TRUE(Event::merge(events).wait().ok());
        EXPECT_TRUE(source == destination) << "in pieces of " << size;
      }
    }
  };
  stream();
  const std::jthread first(stream);
  const std::jthread second(stream);
  stream();
}

}  // namespace
}  // namespace ferry
