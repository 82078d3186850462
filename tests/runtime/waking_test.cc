// Many workers, each slow to wake, as on a large machine whose cores sleep deeply.

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include <atomic>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include "tests/support/engines.h"
#include "tests/support/statuses.h"

namespace ferry::test {
namespace {

using namespace std::chrono_literals;

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables): the call has no other way here
std::atomic<bool> wakes_are_slow = false;
std::atomic<int> slow_wakes = 0;
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

}  // namespace

/// Stands in for the C library's `syscall`, which also takes all seven whatever its caller gave.
[[gnu::visibility("default")]] long slow_syscall(long number, long a, long b, long c, long d,
                                                 long e, long f) __asm__("syscall");

long slow_syscall(long number, long a, long b, long c, long d, long e, long f) {
  auto* real = reinterpret_cast<long (*)(long, ...)>(dlsym(RTLD_NEXT, "syscall"));
  const long result = real(number, a, b, c, d, e, f);
  if (wakes_are_slow && number == SYS_futex && static_cast<int>(b) == FUTEX_WAIT_BITSET_PRIVATE) {
    ++slow_wakes;
    std::this_thread::sleep_for(150us);
  }
  return result;
}

TEST(SlowWakes, DoNotKeepAnIdleCrewWakingItself) {
  constexpr int kWorkers = 16;
  setenv("HWLOC_SYNTHETIC", ("core:" + std::to_string(kWorkers) + " pu:1").c_str(), 1);
  Engine engine(host_options());
  unsetenv("HWLOC_SYNTHETIC");
  const std::vector<char> source(4 << 20, 1);
  std::vector<char> destination(source.size());
  wakes_are_slow = true;
  // Short enough to end while most of the workers that it called for are still on their way.
  for (const std::int64_t size : {4 << 20, 2 << 20, 1 << 20, 2 << 20}) {
    const Event copied = engine.copy({.from = view(source.data(), row_major(size)),
                                      .to = view(destination.data(), row_major(size))});
    EXPECT_THAT(copied.wait(), IsOk());
    const int before = slow_wakes;
    std::this_thread::sleep_for(100ms);
    EXPECT_LT(slow_wakes - before, 8 * kWorkers);
  }
  wakes_are_slow = false;
}

}  // namespace ferry::test
