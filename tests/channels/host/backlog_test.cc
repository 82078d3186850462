// What the channel's bounded room means for a caller.

#include <gtest/gtest.h>
#include <sched.h>

#include <cstdint>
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

}  // namespace
}  // namespace ferry
