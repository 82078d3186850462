#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <thread>

#include "ferry/channel/descriptor.h"
#include "tests/channels/file/fixture.h"

namespace ferry::test {
namespace {

using testing::Each;
using Files = WithFile;

TEST_F(Files, AreCreatedWithZerosAndNeverShortened) {
  const std::filesystem::path path = scratch.path();
  std::filesystem::remove(path);
  EXPECT_EQ(create_file(engine, path, 0).size(), 0);
  EXPECT_EQ(create_file(engine, path, 5000).size(), 5000);
  EXPECT_EQ(scratch.contents(), Bytes(5000, 0));

  Bytes expected = distinct_bytes(5000);
  scratch.write(std::as_bytes(std::span(expected)));
  for (const Space space : {Space::preallocated, Space::sparse}) {
    EXPECT_EQ(create_file(engine, path, 10, space).size(), expected.size());
    expected.resize(expected.size() + 100);
    EXPECT_EQ(create_file(engine, path, expected.size(), space).size(), expected.size());
    EXPECT_EQ(scratch.contents(), expected);
  }
}

TEST_F(Files, OpenOnlyForReadingUnlessAsked) {
  const Buffer writable = holding(Bytes(8, kUntouched));
  const Buffer readable = open_file(engine, scratch.path());
  const Status status = run({.from = constant(std::uint8_t{1}), .to = readable});
  EXPECT_THAT(status, FailsWith(Code::invalid_argument, "a read-only file"));
  EXPECT_FALSE(status.destination_unspecified());
  EXPECT_THAT(scratch.contents(), Each(kUntouched));
  EXPECT_EQ(engine.locate(readable.data()), readable.memory());
}

TEST_F(Files, ThatAreOpenTwiceStillShowOverlap) {
  Bytes expected = distinct_bytes(std::size_t{8} << 20);
  scratch.write(std::as_bytes(std::span(expected)));
  const Buffer from = open_file(engine, scratch.path());
  const Buffer to = open_file(engine, scratch.path(), Access::read_write);
  const auto size = static_cast<std::int64_t>(expected.size());
  EXPECT_THAT(run({.from = from.slice({0, size - 5}), .to = to.slice({5, size})}), IsOk());
  std::memmove(expected.data() + 5, expected.data(), expected.size() - 5);
  EXPECT_EQ(scratch.contents(), expected);
}

TEST_F(Files, StayOpenForTheirTransfersButNotForLaterOnes) {
  Bytes bytes = distinct_bytes(64);
  UserEvent gate;
  const Buffer other = holding(Bytes(64));
  std::optional<Buffer> file = open_file(engine, scratch.path(), Access::read_write);
  const View stale = *file;
  const Event written = engine.copy({.from = whole(bytes), .to = *file, .after = {gate}});
  file.reset();
  gate.trigger();
  EXPECT_THAT(written.wait(), IsOk());
  EXPECT_EQ(scratch.contents(), bytes);
  EXPECT_THAT(run({.from = stale, .to = whole(bytes)}),
              FailsWith(Code::invalid_argument, "destroyed"));
}

TEST_F(Files, OfAnotherEngineAreRefused) {
  const Buffer file = holding(Bytes(8, kUntouched));
  Engine other(host_options());
  EXPECT_THAT(other.fill({.from = constant(std::uint8_t{1}), .to = file}).wait(),
              FailsWith(Code::invalid_argument, "no file that this engine has open"));
  EXPECT_THAT(scratch.contents(), Each(kUntouched));
}

TEST_F(Files, GetRecordsInFewWritesAndGapsInNone) {
  constexpr std::int64_t kCount = 50'000;
  const Shape shape = column_major(kCount);
  Bytes columns = distinct_bytes(13 * kCount);
  const View from = view(columns.data(), Layout::struct_of_arrays(shape, {8, 4, 1}));
  const Buffer file = holding(Bytes(16 * kCount, kUntouched));
  {
    const SystemCalls calls;
    EXPECT_THAT(run({.from = from, .to = file.view(Layout::array_of_structs(shape, {8, 4, 1}))}),
                IsOk());
    EXPECT_LE(calls.writes, 8);
    EXPECT_EQ(calls.bytes_written, 13 * kCount);
  }
  const SystemCalls calls;
  const Layout padded = Layout::array_of_structs(shape, {{0, 8}, {8, 4}, {12, 1}}, 16);
  EXPECT_THAT(run({.from = from, .to = file.view(padded)}), IsOk());
  EXPECT_LE(calls.writes, kCount);
  EXPECT_EQ(calls.bytes_written, 13 * kCount);

  Bytes back(columns.size());
  EXPECT_THAT(run({.from = file.view(padded), .to = view(back.data(), from.layout())}), IsOk());
  EXPECT_LE(calls.reads, 8);
  EXPECT_EQ(back, columns);
}

TEST_F(Files, GetCloseRunsThroughAMappingOrElseByPlainWrites) {
  constexpr std::int64_t kRows = 2000;
  // This file is on tmpfs, wherever the test runs.
  const Descriptor memory(memfd_create("runs", MFD_CLOEXEC));
  const Buffer file =
      create_file(engine, "/proc/self/fd/" + std::to_string(memory.number()), 100 * kRows);
  const View runs = file.view<std::uint8_t>(row_major(kRows, 100)).slice({0, kRows}, {7, 40});
  Bytes rows = distinct_bytes(33 * kRows);
  Bytes expected(100 * kRows, kUntouched);
  for (std::int64_t row = 0; row < kRows; ++row) {
    std::memcpy(&expected[100 * row + 7], &rows[33 * row], 33);
  }
  for (const bool faults : {false, true}) {
    Bytes stored(expected.size(), kUntouched);
    ASSERT_EQ(pwrite(memory.number(), stored.data(), stored.size(), 0), std::ssize(stored));
    SystemCalls calls;
    calls.error = EFAULT;
    calls.failing_call = faults ? 2 : -1;
    EXPECT_THAT(run({.from = view(rows.data(), row_major(kRows, 33)), .to = runs}), IsOk());
    EXPECT_EQ(calls.writes > kRows / 50, faults);
    ASSERT_EQ(pread(memory.number(), stored.data(), stored.size(), 0), std::ssize(stored));
    EXPECT_TRUE(stored == expected);
  }
}

TEST_F(Files, AreReadInManySharesOfWhichAnyMayFail) {
  constexpr std::int64_t kRows = 1 << 18;
  const Bytes stored = distinct_bytes(64 * kRows);
  const Buffer file = holding(stored);
  const View from = file.view<std::uint8_t>(row_major(kRows, 64)).slice({0, kRows}, {0, 48});
  Bytes rows(48 * kRows);
  const Transfer read{.from = from, .to = view(rows.data(), row_major(kRows, 48))};
  {
    SystemCalls calls;
    calls.error = EIO;
    calls.failing_call = 30;
    EXPECT_THAT(run(read), FailsWith(Code::io_error, "Input/output error"));
  }
  ASSERT_THAT(run(read), IsOk());
  for (std::int64_t row = 0; row < kRows; ++row) {
    ASSERT_EQ(std::memcmp(&rows[48 * row], &stored[64 * row], 48), 0) << row;
  }
}

TEST_F(Files, GetRecordsOfOtherRecordsInFewWrites) {
  constexpr std::int64_t kCount = 100'000;
  const Shape shape = column_major(kCount);
  const Layout padded = Layout::array_of_structs(shape, {{0, 8}, {16, 8}, {32, 4}}, 40);
  Bytes records = distinct_bytes(40 * kCount);
  records.resize(60 * kCount);
  const Buffer file = holding(records);
  const View packed = file.view(Layout::array_of_structs(shape, {8, 8, 4}), 40 * kCount);
  for (const View& from : {view(records.data(), padded), file.view(padded)}) {
    const SystemCalls calls;
    EXPECT_THAT(run({.from = from, .to = packed}), IsOk());
    EXPECT_LE(calls.writes, 40);
  }
  EXPECT_EQ(scratch.contents().back(), records[40 * (kCount - 1) + 35]);
}

TEST_F(Files, GetAWindowsZerosWithItsData) {
  constexpr std::int64_t kRows = 20'000;
  // With no threads, the steps come at the same moments in every run.
  EngineOptions options = host_options();
  options.wake = [] {};
  Engine own(options);
  const Buffer file = create_file(own, scratch.path(), 8 * kRows);
  Bytes rows(6 * kRows, 1);
  const SystemCalls calls;
  const View window = view(rows.data(), row_major(kRows, 6)).window({{0, -1}, {kRows, 8}});
  EXPECT_THAT(own.copy({.from = window, .to = file.view<std::uint8_t>(row_major(kRows, 8))}).wait(),
              IsOk());
  EXPECT_LE(calls.writes, kRows / 8) << "only the first share may go alone";
  const Bytes stored = scratch.contents();
  EXPECT_THAT(std::span(stored).last(9), testing::ElementsAre(0, 0, 1, 1, 1, 1, 1, 1, 0));
}

TEST_F(Files, KeepThePointsThatAnOverlappingGatherSkips) {
  constexpr std::int64_t kSide = 512;
  const Buffer file = holding(Bytes(4 * kSide * kSide * sizeof(int), 7));
  const View planes = file.view<int>(row_major(4, kSide, kSide));
  EXPECT_THAT(run({.from = planes.permute({0, 2, 1}).at(index_list({1, -1, 0, 2})),
                   .to = planes,
                   .on_bad_index = BadIndex::skip}),
              IsOk());
  EXPECT_EQ(std::ranges::count(scratch.contents(), 7), file.size());
}

TEST_F(Files, TakeExclusiveAndStatefulReductionsUnderTheCallersLock) {
  const Buffer file = holding(Bytes(8, 1));
  const int locker = open(scratch.path().c_str(), O_RDWR);
  ASSERT_EQ(lockf(locker, F_LOCK, 0), 0);
  const auto add = [step = std::uint8_t{3}](std::byte* to, std::int64_t stride, const std::byte*,
                                            std::int64_t, std::int64_t count) {
    for (std::int64_t i = 0; i < count; ++i)
      to[i * stride] = static_cast<std::byte>(static_cast<int>(to[i * stride]) + step);
  };
  const Reduction with(std::make_shared<ReductionTable>(
      ReductionTable{.name = "add", .to_size = 1, .from_size = 1, .run_with_state = add}));
  const View fields =
      View::of_fields({file.slice({0, 2}), file.view(Layout::dense(column_major(2), 2), 4)});
  EXPECT_THAT(run({.from = constant(std::array<std::uint8_t, 3>{}),
                   .to = fields.at(index_list({1, 1})),
                   .with = with,
                   .exclusive = true}),
              IsOk());
  close(locker);
  EXPECT_EQ(scratch.contents(), (Bytes{1, 7, 1, 1, 1, 1, 7, 7}));
}

TEST_F(Files, AreTransposedInLongRuns) {
  constexpr std::int64_t kSide = 1536;
  std::vector<std::uint32_t> values = counting<std::uint32_t>(kSide * kSide);
  const Buffer file = create_file(engine, scratch.path(), values.size() * 4);
  const View stored = file.view(Layout::dense(row_major(kSide, kSide), 4));
  std::vector<std::uint32_t> back(values.size());
  const SystemCalls calls;
  EXPECT_THAT(run({.from = view(values.data(), column_major(kSide, kSide)), .to = stored}), IsOk());
  EXPECT_THAT(run({.from = stored, .to = view(back.data(), column_major(kSide, kSide))}), IsOk());
  EXPECT_LE(calls.writes + calls.reads, 200);
  EXPECT_EQ(back, values);
  scratch.read(std::as_writable_bytes(std::span(back)));
  EXPECT_EQ(back[5 * kSide + 7], 7 * kSide + 5);
}

TEST_F(Files, CountEveryReductionOfSeveralEngines) {
  constexpr int kRounds = 200;
  const Buffer zeros = holding(Bytes(4096));
  const auto add_ones = [&] {
    Engine own(host_options());
    const Buffer file = open_file(own, scratch.path(), Access::read_write);
    const View counts = file.view(Layout::dense(column_major(1024), 4));
    for (int round = 0; round < kRounds; ++round) {
      EXPECT_THAT(own.reduce({.from = constant(1), .to = counts, .with = sum<int>()}).wait(),
                  IsOk());
    }
  };
  {
    const std::jthread first(add_ones);
    const std::jthread second(add_ones);
  }
  std::vector<int> counts(1024);
  scratch.read(std::as_writable_bytes(std::span(counts)));
  EXPECT_THAT(counts, Each(2 * kRounds));
}

TEST_F(Files, AreFlushedAfterTheirTransfers) {
  const Buffer file = holding(Bytes(8));
  const SystemCalls calls;
  UserEvent gate;
  const Event written = engine.fill({.from = constant(kUntouched), .to = file, .after = {gate}});
  const Event flushed = flush_file(engine, file, {written});
  EXPECT_FALSE(flushed.done());
  EXPECT_EQ(calls.flushes, 0);
  gate.trigger();
  EXPECT_THAT(flushed.wait(), IsOk());
  EXPECT_EQ(calls.flushes, 2) << "the file, and its folder";
  EXPECT_EQ(scratch.contents(), Bytes(8, kUntouched));
}

TEST_F(Files, MoveWithoutThreads) {
  EngineOptions options = host_options();
  options.wake = [] {};
  Engine threadless(options);
  const Buffer file = create_file(threadless, scratch.path(), 100);
  const Event filled = threadless.fill({.from = constant(kUntouched), .to = file});
  while (threadless.progress()) {
  }
  EXPECT_THAT(filled.poll(), testing::Optional(IsOk()));
  EXPECT_EQ(scratch.contents(), Bytes(100, kUntouched));
}

// kokkos#9136
TEST_F(Files, HoldASmallSliceWhoseSpanPassesFourGibibytes) {
  constexpr std::int64_t kPitch = (std::int64_t{1} << 31) + 64;
  const Buffer file = create_file(engine, scratch.path(), 2 * kPitch + 64, Space::sparse);
  const View rows = file.view(Layout::strided(Box::of({64, 3}), 1, {1, kPitch}));
  Bytes dense = distinct_bytes(192);
  EXPECT_THAT(run({.from = view(dense.data(), column_major(64, 3)), .to = rows}), IsOk());
  Bytes stored(192);
  for (std::int64_t row = 0; row < 3; ++row) {
    scratch.read(std::as_writable_bytes(std::span(stored.data() + 64 * row, 64)), row * kPitch);
  }
  EXPECT_EQ(stored, dense);
  Bytes back(192);
  EXPECT_THAT(run({.from = rows, .to = view(back.data(), column_major(64, 3))}), IsOk());
  EXPECT_EQ(back, dense);
}

// libuv#1215
TEST_F(Files, TakeMoreThanOneCallCanMove) {
  constexpr std::int64_t kWords = ((std::int64_t{1} << 31) + 4096) / 8;
  if (std::filesystem::space(scratch.path()).available < 16 * kWords)
    GTEST_SKIP() << "no room on the disk";
  const Buffer words = engine.allocate<std::int64_t>(Engine::host(), column_major(kWords));
  const std::span values(words.data<std::int64_t>(), kWords);
  std::iota(values.begin(), values.end(), 1);
  const Buffer file = create_file(engine, scratch.path(), words.size(), Space::sparse);
  EXPECT_THAT(run({.from = words, .to = file.view(words.layout())}), IsOk());
  std::int64_t last = 0;
  scratch.read(std::as_writable_bytes(std::span(&last, 1)), 8 * (kWords - 1));
  EXPECT_EQ(last, kWords);
  std::ranges::fill(values, 0);
  EXPECT_THAT(run({.from = file.view(words.layout()), .to = words}), IsOk());
  EXPECT_TRUE(std::ranges::all_of(
      values, [next = std::int64_t{0}](auto value) mutable { return value == ++next; }));
}

}  // namespace
}  // namespace ferry::test
