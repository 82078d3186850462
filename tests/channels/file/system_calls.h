#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace ferry::test {

/// Watches and disturbs the library's calls on files, which this program defines in the system's
/// place. One exists at a time.
struct SystemCalls {
  SystemCalls();
  SystemCalls(const SystemCalls&) = delete;
  SystemCalls& operator=(const SystemCalls&) = delete;
  ~SystemCalls();

  /// The most that one read or write moves.
  std::atomic<std::size_t> most_bytes = SIZE_MAX;
  /// The call with this number, counted from 0, fails with `error`.
  std::atomic<std::int64_t> failing_call = -1;
  std::atomic<int> error = 0;

  std::atomic<std::int64_t> calls = 0;
  std::atomic<std::int64_t> reads = 0;
  std::atomic<std::int64_t> writes = 0;
  std::atomic<std::int64_t> bytes_written = 0;
  std::atomic<std::int64_t> flushes = 0;
};

}  // namespace ferry::test
