// Faults that other copy engines have had, as direct transfers. Each names its public report.

#include "tests/conformance/fixture.h"
#include "tests/conformance/random.h"

namespace ferry::conformance {
namespace {

class KnownFault : public InOneMemory {};
INSTANTIATE_TEST_SUITE_P(, KnownFault, both_memories(), memory_name);
class KnownLinkFault : public OnDevice {};

Layout rows(std::int64_t width, std::int64_t count, std::int64_t pitch) {
  return Layout::strided(Box::of({count}), width, {pitch});
}

/// What a copy between two layouts of one field leaves in `to`.
Bytes copied(const Bytes& from, const Layout& from_layout, Bytes to, const Layout& to_layout) {
  const Part& in = from_layout.parts()[0];
  const Part& out = to_layout.parts()[0];
  for_each_point(in.bounds, [&](const Point& point) {
    const auto offset = [&](const Part& part) {
      return std::inner_product(point.begin(), point.end(), part.strides.begin(), part.offset);
    };
    std::copy_n(from.begin() + offset(in), in.field_size, to.begin() + offset(out));
  });
  return to;
}

// StanfordLegion/realm#211
TEST_P(KnownFault, TransposedReductionIsOneCommand) {
  const Point extents{64, 48, 32};
  std::vector<double> values;
  for_each_point(Box::of({48, 64, 32}), [&](const Point& p) {
    values.push_back(static_cast<double>(p[1] + 64 * p[0] + 3072 * p[2]));
  });
  const Buffer from = make(home, values);
  const Buffer to = make(home, std::vector<double>(values.size(), 1));
  EXPECT_EQ(run({.from = from.view(Layout::dense({Box::of(extents), {1, 0, 2}}, 8)),
                 .to = to.view(Layout::dense(column_major(extents), 8)),
                 .with = sum<double>()}),
            1);
  EXPECT_EQ(read<double>(to), counting<double>(values.size(), 1));
}

// StanfordLegion/legion#1494, StanfordLegion/realm#182
TEST_P(KnownFault, TransposeOfAnyElementIsOneCommand) {
  for (const std::int64_t size : {1, 3, 8, 12, 24, 32, 40}) {
    const Box box = Box::of({63, 128, size == 24 ? 129 : 5});
    const Layout in = Layout::dense({box, {0, 1, 2}}, size);
    const Layout out = Layout::dense({box, size == 8 ? Point{2, 0, 1} : Point{1, 0, 2}}, size);
    const Bytes bytes = distinct_bytes(static_cast<std::size_t>(box.volume() * size));
    const Buffer from = make(home, bytes);
    const Buffer to = make(home, Bytes(bytes.size()));
    EXPECT_EQ(run({.from = from.view(in), .to = to.view(out)}), 1) << size;
    EXPECT_TRUE(read<std::uint8_t>(to) == copied(bytes, in, bytes, out)) << size;
  }
}

// StanfordLegion/realm#99
TEST_P(KnownFault, WideFillTakesAtMostTwoCommands) {
  for (const auto& [size, pitch] : {std::pair(8, 11'328), {8, 11'520}, {24, 11'328}}) {
    const Layout layout = Layout::strided(Box::of({11'328 / size, 1416}), size, {size, pitch});
    const Bytes value = counting<std::uint8_t>(static_cast<std::size_t>(size), 1);
    const Bytes blank(static_cast<std::size_t>(pitch) * 1416, kUntouched);
    const Buffer to = make(home, blank);
    EXPECT_LE(run({.from = constant_bytes(std::as_bytes(std::span(value))), .to = to.view(layout)}),
              2);
    EXPECT_TRUE(read<std::uint8_t>(to) ==
                copied(value, Layout::strided(layout.bounds(), size, {0, 0}), blank, layout));
  }
}

// ROCm/hip#1533
TEST_P(KnownFault, PitchZeroBroadcastsButIsNoDestination) {
  const Bytes row = distinct_bytes(64);
  const Bytes blank(12'800, kUntouched);
  const Buffer one = make(home, row);
  const Buffer many = make(home, blank);
  EXPECT_THAT(
      engine->copy({.from = many.view(rows(64, 100, 128)), .to = one.view(rows(64, 100, 0))})
          .wait(),
      FailsWith(Code::invalid_argument, "`to` overlaps itself"));
  EXPECT_EQ(read<std::uint8_t>(one), row);
  run({.from = one.view(rows(64, 100, 0)), .to = many.view(rows(64, 100, 128))});
  EXPECT_EQ(read<std::uint8_t>(many), copied(row, rows(64, 100, 0), blank, rows(64, 100, 128)));
}

// alpaka-group/alpaka#138
TEST_P(KnownFault, SubViewKeepsItsParentsPitches) {
  std::vector<std::uint32_t> expected(480, 7);
  const Buffer parent = make(home, expected);
  const Buffer dense = make(home, counting<std::uint32_t>(24, 100));
  const View block = dense.view(Layout::dense(column_major(3, 2, 4), 4));
  const View part = parent.view(Layout::strided(Box::of({8, 6, 5}), 4, {4, 64, 384}))
                        .slice({2, 5}, {1, 3}, {1, 5});
  const auto at = [&](std::uint32_t i) -> auto& {
    return expected[114 + i % 3 + i / 3 % 2 * 16 + i / 6 * 96];
  };
  run({.from = block, .to = part});
  for (std::uint32_t i = 0; i < 24; ++i) at(i) = 100 + i;
  EXPECT_EQ(read<std::uint32_t>(parent), expected);
  run({.from = constant(9U), .to = part});
  for (std::uint32_t i = 0; i < 24; ++i) at(i) = 9;
  EXPECT_EQ(read<std::uint32_t>(parent), expected);
  run({.from = part, .to = block});
  EXPECT_EQ(read<std::uint32_t>(dense), std::vector<std::uint32_t>(24, 9));
}

// alpaka-group/alpaka#544
TEST_P(KnownFault, EmptyTransfersSucceedWithNoCommand) {
  const Buffer table = make(home, counting<int>(4));
  for (const Point& extents : {Point{0}, Point{0, 5}, Point{5, 0}, Point{4, 0, 3}}) {
    const View none =
        view(static_cast<int*>(nullptr),
             Layout::strided(Box::of(extents), 4, Point::filled(extents.size(), 0)), home);
    EXPECT_EQ(run({.from = none, .to = none}), 0);
    EXPECT_EQ(run({.from = constant(1), .to = none}), 0);
    EXPECT_EQ(run({.from = none, .to = none, .with = sum<int>()}), 0);
    EXPECT_EQ(run({.from = table.at(none), .to = none}), 0);
    UserEvent gate;
    const Event empty = engine->copy({.from = none, .to = none, .after = {gate}});
    EXPECT_FALSE(empty.done());
    gate.trigger();
    EXPECT_EQ(run({.from = constant(5), .to = table, .after = {empty}}), 1);
  }
}

// nv-legate/cupynumeric#16
TEST_P(KnownFault, SlicesOfOneArrayCopyAsIfReadFirst) {
  const Buffer square = make(home, counting<double>(9));
  const View grid = square.view(Layout::dense(row_major(3, 3), 8));
  EXPECT_EQ(run({.from = grid.slice({0, 3}, {2, 3}), .to = grid.slice({0, 3}, {0, 1})}), 1);
  EXPECT_EQ(read<double>(square), (std::vector<double>{2, 1, 2, 5, 4, 5, 8, 7, 8}));
  const Buffer row = make(home, counting<double>(3, 1));
  run({.from = row.slice({1, 3}), .to = row.slice({0, 2})});
  EXPECT_EQ(read<double>(row), (std::vector<double>{2, 3, 3}));
}

// StanfordLegion/realm#87
TEST_F(KnownLinkFault, StagedCopiesShareASmallPool) {
  EngineOptions options = test::device_options();
  options.staging_bytes = 128 << 10;
  start(options);
  const Layout fields = Layout::struct_of_arrays(column_major(1 << 17), {8, 8, 8, 8});
  Bytes bytes = distinct_bytes(4 << 20);
  std::vector<Buffer> copies;
  std::vector<Event> events;
  for (int i = 0; i < 8; ++i) {
    copies.push_back(engine->allocate(device, fields));
    events.push_back(engine->copy({.from = view(bytes.data(), fields), .to = copies.back()}));
  }
  EXPECT_THAT(Event::merge(events).wait(), IsOk());
  for (const Buffer& each : copies) EXPECT_TRUE(read<std::uint8_t>(each) == bytes);
}

TEST_F(KnownLinkFault, PoolTooSmallForOneValueIsAnError) {
  EngineOptions options = test::device_options();
  options.staging_bytes = 256;
  start(options);
  struct Wide {
    using To = std::array<int, 100>;
    using From = To;
    static From identity() { return {}; }
    static void apply(To& to, const From& from) { to[0] += from[0]; }
    static void fold(To& to, const From& from) { apply(to, from); }
  };
  Wide::To total{};
  const Buffer from = make(device, std::vector<Wide::To>(1));
  EXPECT_THAT(engine
                  ->reduce({.from = from,
                            .to = view(&total, column_major(1)),
                            .with = host_reduction<Wide>("wide")})
                  .wait(),
              FailsWith(Code::limit_exceeded, "400 bytes"));
}

// ROCm/rocm-systems#5646 and #6910
TEST_F(KnownLinkFault, OddPitchesAreNotOneCommandARow) {
  for (const auto& [width, count, host_pitch, device_pitch] :
       {std::array<std::int64_t, 4>{1042, 512, 1042, 2048},
        {1530, 512, 1530, 2048},
        {1024, 512, 1024, 2048},
        {1, 1 << 20, 3, 1}}) {
    const Layout on_host = rows(width, count, host_pitch);
    const Layout on_device = rows(width, count, device_pitch);
    const Bytes bytes = distinct_bytes(static_cast<std::size_t>(count * host_pitch));
    const Bytes blank(static_cast<std::size_t>(count * device_pitch), kUntouched);
    const Buffer from = make(engine->pinned(), bytes);
    const Buffer middle = make(device, blank);
    const Buffer back = make(engine->pinned(), Bytes(bytes.size(), kUntouched));
    EXPECT_LE(run({.from = from.view(on_host), .to = middle.view(on_device)}), 8) << width;
    EXPECT_LE(run({.from = middle.view(on_device), .to = back.view(on_host)}), 8) << width;
    EXPECT_TRUE(read<std::uint8_t>(middle) == copied(bytes, on_host, blank, on_device));
    EXPECT_TRUE(read<std::uint8_t>(back) ==
                copied(bytes, on_host, Bytes(bytes.size(), kUntouched), on_host));
  }
}

// kokkos/kokkos#2603
TEST_F(KnownLinkFault, StridedViewsCrossTheLink) {
  const Buffer cube = make(device, counting<double>(512));
  const View slab =
      cube.view(Layout::dense(column_major(8, 8, 8), 8)).slice({1, 2}, {0, 8}, {0, 8});
  std::vector<double> values(64);
  run({.from = slab, .to = view(values.data(), column_major(1, 8, 8))});
  std::vector<double> expected = counting<double>(512);
  for (std::size_t i = 0; i < 64; ++i) {
    EXPECT_EQ(values[i], expected[1 + 8 * i]);
    expected[1 + 8 * i] = values[i] = -values[i];
  }
  run({.from = view(values.data(), column_major(1, 8, 8)), .to = slab});
  EXPECT_EQ(read<double>(cube), expected);
  run({.from = cube.view(Layout::dense(column_major(7, 5), 8)),
       .to = view(values.data(), row_major(7, 5))});
  for (std::size_t i = 0; i < 35; ++i) EXPECT_EQ(values[i], expected[i / 5 + i % 5 * 7]);
}

// ROCm/clr#285
TEST_F(KnownLinkFault, ReductionIntoPinnedMemoryRunsOnTheHost) {
  std::vector<int> values = counting<int>(65'536);
  const Buffer from = make(device, values);
  const Buffer to = make(engine->pinned(), std::vector<int>(values.size(), 1000));
  const Transfer transfer{.from = from, .to = to, .with = minimum<int>()};
  EXPECT_THAT(engine->explain(transfer), testing::HasSubstr("atomic int32 min; on host"));
  run(transfer);
  for (int& value : values) value = std::min(value, 1000);
  EXPECT_EQ(read<int>(to), values);
}

// Contract 6: concurrent reductions into the same bytes all count.
TEST_P(KnownFault, ConcurrentReductionsAllCount) {
  constexpr std::size_t kCount = 40'000;
  const Buffer ones = make(home, std::vector<double>(kCount, 1));
  const Buffer total = make(home, std::vector<double>(kCount, 0));
  std::vector<Event> events;
  events.reserve(24);
  for (int i = 0; i < 24; ++i) {
    events.push_back(
        engine->reduce({.from = ones, .to = total, .with = sum<double>(), .priority = i % 2}));
  }
  EXPECT_THAT(Event::merge(events).wait(), IsOk());
  EXPECT_EQ(read<double>(total), std::vector<double>(kCount, 24));
}

}  // namespace
}  // namespace ferry::conformance
