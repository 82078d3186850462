#include "harness/ceiling/host_ceiling.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "harness/ceiling/traffic.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace ferry::harness {
namespace {

constexpr int kFillByte = 0x5a;

/// Copies, or fills if `from` is null.
using Method = void (*)(std::byte* to, const std::byte* from, std::int64_t size);

void with_library(std::byte* to, const std::byte* from, std::int64_t size) {
  from != nullptr ? std::memcpy(to, from, size) : std::memset(to, kFillByte, size);
}

#if defined(__x86_64__)

[[gnu::target("avx")]] void with_streaming_stores(std::byte* to, const std::byte* from,
                                                  std::int64_t size) {
  auto* out = reinterpret_cast<__m256i*>(to);
  const auto* in = reinterpret_cast<const __m256i*>(from);
  for (std::size_t i = 0; i < size / sizeof(__m256i); ++i) {
    _mm256_stream_si256(out + i, in != nullptr ? in[i] : _mm256_set1_epi8(kFillByte));
  }
  _mm_sfence();
}

Method streaming_method() {
  return __builtin_cpu_supports("avx") ? with_streaming_stores : nullptr;
}
void relax() { _mm_pause(); }

#else

Method streaming_method() { return nullptr; }
void relax() {}

#endif

/// Thread 0 starts the rounds and times them. The others spin in between, so that no wake-up is
/// part of the time.
Microseconds time_on_team(Method method, std::byte* to, const std::byte* from, std::int64_t size,
                          Team& team, Seconds budget) {
  constexpr std::int64_t kOver = -1;
  const std::int64_t members = std::ssize(team);
  alignas(kLineBytes) std::atomic<std::int64_t> round = 0;
  alignas(kLineBytes) std::atomic<std::int64_t> finished = 0;
  Microseconds median{};

  team.run([&](std::size_t member) {
    const auto cut = [&](std::size_t part) {
      return size / kLineBytes * static_cast<std::int64_t>(part) / members * kLineBytes;
    };
    const std::int64_t begin = cut(member);
    const std::int64_t length = cut(member + 1) - begin;
    const auto do_share = [&] {
      method(to + begin, from != nullptr ? from + begin : nullptr, length);
    };

    if (member == 0) {
      median = median_time(budget, [&] {
        const std::int64_t rounds = ++round;
        do_share();
        while (finished != rounds * (members - 1)) relax();
      });
      round = kOver;
      return;
    }
    for (std::int64_t seen = 0;; ++seen) {
      while (round == seen) relax();
      if (round == kOver) return;
      do_share();
      ++finished;
    }
  });
  return median;
}

}  // namespace

Microseconds time_host_copy(std::byte* to, const std::byte* from, std::int64_t size, Team& team,
                            Seconds budget) {
  Microseconds best = time_on_team(with_library, to, from, size, team, budget / 2);
  if (const Method streaming = streaming_method()) {
    best = std::min(best, time_on_team(streaming, to, from, size, team, budget / 2));
  }
  // The threads' meeting may cost more than they save, and on a busy machine far more, which would
  // make any transfer look good. So one thread has a try too, and more if it comes close.
  const auto alone = [&] { with_library(to, from, size); };
  if (median_time(Seconds::zero(), alone) < 2 * best) {
    best = std::min(best, median_time(budget / 4, alone));
  }
  return best;
}

Microseconds time_host_fill(std::byte* to, std::int64_t size, Team& team, Seconds budget) {
  return time_host_copy(to, nullptr, size, team, budget);
}

}  // namespace ferry::harness
