#include <sys/resource.h>
#include <sys/stat.h>

#include <cerrno>

#include "tests/channels/file/fixture.h"

namespace ferry::test {
namespace {

using testing::HasSubstr;
using FileFaults = WithFile;

std::ptrdiff_t open_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

TEST_F(FileFaults, WhatIsNoFileIsRefusedByName) {
  EXPECT_THAT(thrown_by([&] { open_file(engine, "/no/such/file"); }),
              FailsWith(Code::io_error, "cannot open /no/such/file: No such file"));
  EXPECT_THAT(thrown_by([&] { open_file(engine, "/"); }),
              FailsWith(Code::invalid_argument, "/ is not a regular file"));
  std::filesystem::remove(scratch.path());
  ASSERT_EQ(mkfifo(scratch.path().c_str(), 0600), 0);
  EXPECT_THAT(thrown_by([&] { open_file(engine, scratch.path()); }),
              FailsWith(Code::invalid_argument, "is not a regular file"));
  const Buffer memory = engine.allocate<int>(Engine::host(), column_major(1));
  EXPECT_THAT(flush_file(engine, memory).wait(),
              FailsWith(Code::invalid_argument, "is not a file"));
}

TEST_F(FileFaults, TheLimitOnAFilesSizeGivesAnErrorAndNoSignal) {
  const Buffer large = holding(Bytes(2000));
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit low{1000, before.rlim_max};
  setrlimit(RLIMIT_FSIZE, &low);
  const Status created = thrown_by([&] { create_file(engine, scratch.path(), 3000); });
  const Status opened = thrown_by([&] { open_file(engine, scratch.path(), Access::read_write); });
  setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_THAT(created, FailsWith(Code::limit_exceeded, "3000 bytes"));
  EXPECT_THAT(opened, FailsWith(Code::limit_exceeded, "is 1000"));
}

// libuv#1215
TEST_F(FileFaults, ShortCallsAreContinued) {
  Bytes bytes = distinct_bytes(96);
  const Buffer file = holding(Bytes(96));
  SystemCalls calls;
  calls.most_bytes = 7;
  EXPECT_THAT(run({.from = whole(bytes), .to = file}), IsOk());
  EXPECT_EQ(scratch.contents(), bytes);
  Bytes back(96);
  EXPECT_THAT(run({.from = file, .to = whole(back)}), IsOk());
  EXPECT_EQ(back, bytes);
  EXPECT_EQ(calls.writes, 14);
}

TEST_F(FileFaults, ShortCallsAreContinuedAcrossPieces) {
  Bytes pitched = distinct_bytes(std::size_t{3} * 6000);
  const View rows = view(pitched.data(), column_major(6000, 3)).slice({0, 5000}, {0, 3});
  const Buffer file = holding(Bytes(15'000));
  SystemCalls calls;
  calls.most_bytes = 3333;
  EXPECT_THAT(run({.from = rows, .to = file.view(Layout::dense(column_major(5000, 3), 1))}),
              IsOk());
  Bytes expected;
  for (const std::ptrdiff_t start : {0, 6000, 12'000}) {
    expected.insert(expected.end(), pitched.begin() + start, pitched.begin() + start + 5000);
  }
  EXPECT_EQ(scratch.contents(), expected);
  EXPECT_EQ(calls.writes, 5);
}

// libuv#1215
TEST_F(FileFaults, ATruncatedFileFailsReadsAndWrites) {
  const Buffer file = holding(Bytes(96));
  std::filesystem::resize_file(scratch.path(), 50);
  Bytes bytes(96);
  const auto short_by_46 = FailsWith(Code::io_error, "it has 50 bytes, but the transfer needs 96");
  EXPECT_THAT(run({.from = file, .to = whole(bytes)}), short_by_46);
  EXPECT_THAT(run({.from = whole(bytes), .to = file}), short_by_46);
  EXPECT_EQ(scratch.contents().size(), 50);
}

TEST_F(FileFaults, AViewPastTheEndIsRefused) {
  const Buffer file = holding(Bytes(50));
  EXPECT_THAT(thrown_by([&] { file.view(Layout::dense(column_major(96), 1)); }),
              FailsWith(Code::invalid_argument, "past a buffer of 50 bytes"));
  const View by_hand = view(file.data(), column_major(96), file.memory());
  EXPECT_THAT(run({.from = constant(std::byte{1}), .to = by_hand}),
              FailsWith(Code::invalid_argument, "which was opened with 50"));
  EXPECT_EQ(scratch.contents(), Bytes(50));
}

TEST_F(FileFaults, ALostWriteFailsEveryLaterFlush) {
  const Buffer file = holding(Bytes(8));
  SystemCalls calls;
  calls.error = EIO;
  calls.failing_call = 0;
  EXPECT_THAT(flush_file(engine, file).wait(), FailsWith(Code::io_error, "cannot flush"));
  EXPECT_THAT(flush_file(engine, file).wait(), FailsWith(Code::io_error, "Input/output error"));
}

/// Creates the file, then writes, reduces, flushes and reads it in a chain.
Status checkpoint(Engine& engine, const std::filesystem::path& path, Space space) {
  constexpr std::int64_t kSide = 600;
  std::vector<int> values = counting<int>(kSide * kSide);
  std::vector<int> back(values.size(), -1);
  Buffer file;
  Status made = thrown_by([&] { file = create_file(engine, path, 4 * values.size(), space); });
  if (!made.ok()) return made;
  const View stored = file.view(Layout::dense(row_major(kSide, kSide), 4));
  Event last = engine.copy({.from = view(values.data(), column_major(kSide, kSide)), .to = stored});
  last = engine.reduce({.from = constant(1), .to = stored, .with = sum<int>(), .after = {last}});
  last = flush_file(engine, file, {last});
  const Event read = engine.copy(
      {.from = stored, .to = view(back.data(), column_major(kSide, kSide)), .after = {last}});
  Status status = read.wait();
  if (status.ok()) {
    EXPECT_EQ(back, counting<int>(values.size(), 1));
  } else if (!last.wait().ok()) {
    EXPECT_THAT(back, testing::Each(-1)) << "a dependant of a failure must not run";
  }
  return status;
}

TEST_F(FileFaults, AnyCallMayFailOrBeInterrupted) {
  const std::ptrdiff_t descriptors = open_descriptors();
  for (const Space space : {Space::preallocated, Space::sparse}) {
    for (const int error : {ENOSPC, EINTR}) {
      for (std::int64_t nth = 0;; ++nth) {
        std::filesystem::resize_file(scratch.path(), 0);
        SystemCalls calls;
        calls.error = error;
        calls.failing_call = nth;
        const Status status = checkpoint(engine, scratch.path(), space);
        if (calls.calls <= nth) {
          EXPECT_THAT(status, IsOk());
          EXPECT_GT(nth, 10);
          break;
        }
        if (error == ENOSPC) {
          EXPECT_THAT(status, FailsWith(Code::io_error, "No space left on device")) << nth;
        } else if (!status.ok()) {
          EXPECT_THAT(status.message(), HasSubstr("cannot examine")) << "only fstat never waits";
        }
      }
    }
  }
  EXPECT_EQ(open_descriptors(), descriptors);
}

}  // namespace
}  // namespace ferry::test
