// What is at a limit works. What is past it is refused, with little memory and in little time.

#include <sys/mman.h>

#include <ctime>
#include <numeric>

#include "ferry/c/ferry.h"
#include "ferry/file.h"
#include "ferry/limits.h"
#include "tests/channels/file/scratch_file.h"
#include "tests/heap/heap.h"
#include "tests/support/engines.h"
#include "tests/support/statuses.h"

namespace ferry::test {
namespace {

constexpr std::int64_t kMiB = 1 << 20;

class Limits : public testing::Test {
 public:
  /// `call` throws its refusal. The cap on time is of the processor's, and far above what any
  /// needs.
  static void expect_refused(const std::function<void()>& call, const std::string& words,
                             std::int64_t most_bytes = kMiB) {
    const std::clock_t start = std::clock();
    Status status;
    try {
      const HeapCap cap(most_bytes);
      status = thrown_by(call);
    } catch (const std::bad_alloc&) {
      status = {Code::out_of_memory, "past the cap"};
    }
    EXPECT_THAT(status, FailsWith(Code::limit_exceeded, words));
    EXPECT_LT(std::clock() - start, 10 * CLOCKS_PER_SEC);
  }
  void run(const Transfer& transfer) { engine.submit(transfer).wait().check(); }
  /// `count` elements that are all the same byte.
  View broadcast(std::int64_t count) {
    return view(&cell, Layout::strided(Box::of({count}), 1, {0}));
  }

  Engine engine{host_options()};
  std::uint8_t cell = 0;
};

TEST_F(Limits, Rank) {
  const Point extents = Point::filled(kMaxRank, 2);
  std::vector<std::uint16_t> from(1 << kMaxRank);
  std::vector<std::uint16_t> to(from.size());
  std::iota(from.begin(), from.end(), 0);
  run({.from = view(from.data(), row_major(extents)),
       .to = view(to.data(), column_major(extents))});
  EXPECT_EQ(to[0b1101], 0b1011'0000'0000'0000);
  expect_refused([] { Layout::dense(row_major(Point::filled(kMaxRank + 1, 1)), 1); }, "rank 17");
  expect_refused([] { Domain(kMaxRank + 1, {}); }, "17");
}

TEST_F(Limits, Coordinates) {
  for (const std::int64_t lo : {-kMaxCoordinate, kMaxCoordinate - 1}) {
    run({.from = constant(static_cast<std::uint8_t>(lo)),
         .to = broadcast(1).starting_at({lo}),
         .domain = Box{{lo}, {1}}});
    EXPECT_EQ(cell, static_cast<std::uint8_t>(lo));
  }
  expect_refused([&] { broadcast(2).starting_at({kMaxCoordinate}); }, "2^62");
  expect_refused([&] { broadcast(1).starting_at({-kMaxCoordinate - 1}); }, "2^62");
}

TEST_F(Limits, BytesOfAnElementALayoutAndATransfer) {
  EXPECT_EQ(Layout::dense(Shape(), kMaxBytes).span().end, kMaxBytes);
  EXPECT_THAT(thrown_by([] { Layout::dense(Shape(), kMaxBytes + 1); }).message(),
              testing::HasSubstr(std::to_string(kMaxBytes + 1)));
  expect_refused([] { Layout::dense(row_major(kMaxBytes / 2 + 1), 2); }, "2^60");
  const View past = broadcast(kMaxBytes + 1);
  expect_refused([&] { run({.from = past, .to = past, .with = sum<std::uint8_t>()}); }, "2^60");
}

TEST_F(Limits, Fields) {
  std::vector<std::uint8_t> bytes(kMaxFields);
  const auto fields = [&](std::int64_t count) {
    const StridedField all{.size = 1, .count = count, .spacing = 1};
    return view(bytes.data(), Layout::strided(Box(), std::span(&all, 1)));
  };
  const View most = fields(kMaxFields);
  run({.from = constant(std::uint8_t{7}), .to = most});
  EXPECT_EQ(std::ranges::count(bytes, 7), kMaxFields);
  expect_refused([&] { View::of_fields({most, fields(1)}); }, "1048577 fields");
  const std::vector<std::int64_t> sizes(kMaxFields + 1, 1);
  expect_refused([&] { Layout::struct_of_arrays(Shape(), sizes); }, "1048577 fields");
  expect_refused([&] { Layout::array_of_structs(Shape(), sizes); }, "1048577 fields");
}

TEST_F(Limits, Boxes) {
  // The list cannot even be read, so it must be refused by its length.
  const std::size_t size = 2 * (kMaxBoxes + 1) * sizeof(std::int64_t);
  void* list = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(list, MAP_FAILED);
  expect_refused(
      [&] {
        FerryDomain* domain = nullptr;
        FerryStatus status;
        ferry_domain_create(1, static_cast<std::int64_t*>(list), kMaxBoxes + 1, &domain, &status);
        throw Error(static_cast<Code>(status.code), status.message);
      },
      "67108865");
  munmap(list, size);
}

TEST_F(Limits, BoxesThatAFewCutOneAnotherInto) {
  constexpr std::int64_t kStrips = 20'000;
  std::vector<std::int64_t> lattice;
  for (std::int64_t i = 0; i < kStrips; ++i) {
    lattice.insert(lattice.end(), {2 * i, 0, 1, 2 * kStrips, 0, 2 * i, 2 * kStrips, 1});
  }
  expect_refused([&] { Domain(2, lattice); }, "boxes", 256 * kMiB);
}

TEST_F(Limits, ConstantsAndIndexLists) {
  const std::vector<std::byte> value(kMaxConstantBytes + 1, std::byte{7});
  std::vector<std::byte> bytes(kMaxConstantBytes);
  run({.from = constant_bytes(std::span(value).first(bytes.size())),
       .to = view(bytes.data(), Layout::dense(Shape(), std::ssize(bytes)))});
  EXPECT_EQ(std::ranges::count(bytes, value[0]), bytes.size());
  expect_refused([&] { constant_bytes(value); }, "1048577");
  const std::vector<int> indices(kMaxConstantBytes / sizeof(int) + 1);
  expect_refused([&] { index_list(indices); }, "1048580");
}

TEST_F(Limits, Indirections) {
  const std::vector<int> next{1, 2, 0};
  const View table = view(next.data(), column_major(3));
  Side side = index_list({0});
  for (int depth = 0; depth < kMaxIndirections; ++depth) side = table.at(side);
  int reached = -1;
  run({.from = side, .to = view(&reached, column_major(1))});
  EXPECT_EQ(reached, kMaxIndirections % 3);
  expect_refused([&] { table.at(side); }, "at most 16");
}

TEST_F(Limits, Snapshots) {
  EngineOptions options = host_options();
  options.snapshot_bytes = 4 * kMiB;
  Engine small(options);
  std::vector<std::uint8_t> bytes(options.snapshot_bytes + 1);
  const auto reverse = [&](std::size_t size) {
    const View line = view(bytes.data(), column_major(size));
    small.copy({.from = line.flip(0), .to = line}).wait().check();
  };
  bytes[0] = 7;
  reverse(options.snapshot_bytes);
  EXPECT_EQ(bytes[options.snapshot_bytes - 1], 7);
  expect_refused([&] { reverse(bytes.size()); }, "snapshot_bytes");
}

/// A plan either stays small whatever the size of its transfer, or is refused.
TEST_F(Limits, PlansOfVastTransfers) {
  constexpr std::int64_t kSide = std::int64_t{1} << 22;
  const ScratchFile scratch;
  const Buffer file = create_file(engine, scratch.path(), kMiB, Space::sparse);
  const Layout folded = Layout::strided(Box::of({kSide, kSide}), 1, {0, 0});
  const Shape square = column_major(kSide, kSide);
  const View somewhere = view(reinterpret_cast<std::uint8_t*>(std::uintptr_t{1} << 46), square);
  const std::array<std::int64_t, 2> range{0, 0};
  const View line = view(somewhere.bases()[0].address, column_major(kSide * kSide));
  const std::vector<Transfer> transfers{
      {.from = view(&cell, folded), .to = somewhere},
      {.from = file.view(folded), .to = somewhere},
      {.from = somewhere, .to = file.view(folded), .with = sum<std::uint8_t>()},
      {.from = broadcast(1).at_ranges(index_list(std::vector{range}), kSide * kSide), .to = line},
      {.from = view(&cell, folded),
       .to = view(line.bases()[0].address, Layout::blocked(square, {1}, 3))},
      {.from = broadcast(1).window(Box::of({kSide * kSide})), .to = line}};
  for (const Transfer& transfer : transfers) {
    const HeapCap cap(256 * kMiB);
    UserEvent never;
    Transfer held = transfer;
    held.after = {never};
    const Event event = engine.submit(held);
    event.cancel();
    const Status status = event.wait();
    EXPECT_THAT(status.code(), testing::AnyOf(Code::cancelled, Code::limit_exceeded))
        << "transfer " << &transfer - transfers.data() << ": " << status.message();
  }
}

}  // namespace
}  // namespace ferry::test
