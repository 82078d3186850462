// Realm's public calls, with the module linked in.

#include <algorithm>
#include <cstring>
#include <deque>
#include <string_view>
#include <vector>

#include "tests/adapters/realm/module_rig.h"

namespace ferry::realm::test {
namespace {

const Space2 kWhole = Rect2({-3, 5}, {196, 304});
constexpr std::uint64_t kPoints = 200 * 300;

bool is_poisoned(Realm::Event event) {
  bool poisoned = false;
  event.external_wait_faultaware(poisoned);
  return poisoned;
}

std::uint64_t commands_of(std::string_view channel) {
  const std::vector<ChannelReport> all = engine().channels();
  return all.at(std::ranges::find(all, channel, &ChannelReport::name) - all.begin()).commands;
}

/// Three boxes whose bounds are always those of `kWhole`.
Space2 boxes_around(int column) {
  Space2 space(std::vector{Rect2({-3, 5}, {4, 9}), Rect2({column, 20}, {column + 7, 250}),
                           Rect2({190, 300}, {196, 304})});
  space.make_valid().wait();
  return space;
}

/// Goes through `indices` into the whole of `target`.
struct Through {
  Through(const Grid& indices, const Grid& target)
      : via(indices.instance(), {kWhole}, {target.instance()}, 0), fields(target.fields()) {
    via.next_indirection = nullptr;
    for (Realm::CopySrcDstField& field : fields) {
      field = Realm::CopySrcDstField().set_indirect(0, field.field_id, field.size);
    }
  }

  Realm::CopyIndirection<2>::Unstructured<2> via;
  Fields fields;
};

Point2 mirrored(const Point2& point) { return kWhole.bounds.lo + kWhole.bounds.hi - point; }

std::size_t differences_from_mirror(const Grid& a, const Grid& b) {
  return std::ranges::count_if(points_of(kWhole), [&](Point2 p) { return a[p] != b[mirrored(p)]; });
}

struct Mirror : Grid {
  Mirror() : Grid(kWhole, {sizeof(Point2)}) {
    for (const Point2& point : points_of(kWhole)) at<Point2>(point) = mirrored(point);
  }
};

TEST_F(ModuleTest, UnlikeFieldsAreTransposedAsOneCopy) {
  const Grid from(kWhole, {8, 2, 8, 1, 12}, Order::rows, Packing::records);
  const Grid to(kWhole, {8, 2, 8, 1, 12});
  kWhole.copy(from.fields(), to.fields(), {}).wait();
  EXPECT_EQ(differences(from, to, kWhole), 0);
  EXPECT_EQ(counts(), (Counts{1}));
  EXPECT_EQ(bytes(), 31 * kPoints);
}

TEST_F(ModuleTest, OneCallMayFillAndCopyPartsOfFields) {
  const Grid from(kWhole, {8});
  const Grid to(kWhole, {8, 4, 2}, Order::rows, Packing::records);
  const Point2 point(7, 9);
  std::vector<std::byte> expected = to[point];
  std::memcpy(&expected[1], &from[point][4], 3);
  std::memcpy(&expected[8], "abcdef", 6);
  Fields sources(3);
  Fields targets = to.fields();
  sources[0].set_field(from.instance(), 0, 3, 4);
  targets[0].set_field(to.instance(), 0, 3, 1);
  sources[1].set_fill("abcd", 4);
  sources[2].set_fill("ef", 2);
  kWhole.copy(sources, targets, {}).wait();
  EXPECT_EQ(to[point], expected);
  EXPECT_EQ(counts(), (Counts{1, 1}));
}

TEST_F(ModuleTest, ASparseSpaceIsNotMistakenForTheLastOfItsNumber) {
  const Grid from(kWhole, {8});
  std::vector<decltype(Space2().sparsity.id)> numbers;
  for (int column = 10; column < 50; column += 10) {
    Space2 space = boxes_around(column);
    for (int repeat = 0; repeat < 2; ++repeat) {
      const Grid to(kWhole, {8}, Order::rows);
      std::memset(to.instance().pointer_untyped(0, 0), 0xff, 8 * kPoints);
      space.copy(from.fields(), to.fields(), {}).wait();
      EXPECT_EQ(differences(from, to, space), 0);
      EXPECT_EQ(differences(from, to, kWhole), kPoints - space.volume());
    }
    numbers.push_back(space.sparsity.id);
    space.destroy();
  }
  EXPECT_EQ(numbers.front(), numbers.back()) << "Realm did not reuse the number";
  EXPECT_EQ(counts(), (Counts{8}));
}

TEST_F(ModuleTest, ManyCallsShareALongListOfBoxes) {
  std::vector<Rect2> boxes;
  for (int row = 5; row < 304; row += 2) boxes.push_back({{row % 7, row}, {100 + row % 9, row}});
  Space2 space(boxes, true);
  const Grid from(kWhole, {2}, Order::rows);
  std::deque<Grid> targets;
  std::vector<Realm::Event> all(12);
  for (Realm::Event& event : all) {
    const Grid& to = targets.emplace_back(kWhole, std::vector<std::size_t>{2});
    event = space.copy(from.fields(), to.fields(), {});
  }
  Realm::Event::merge_events(all).wait();
  for (const Grid& to : targets) EXPECT_EQ(differences(from, to, space), 0);
  EXPECT_EQ(bytes(), all.size() * 2 * space.volume());
  space.destroy();
}

TEST_F(ModuleTest, InstancesMayHavePiecesAndSpacesNoPoints) {
  Space2 space = boxes_around(30);
  const Grid from(kWhole, {4, 6});
  const Grid to(space, {4, 6}, Order::rows);
  space.copy(from.fields(), to.fields(), {}).wait();
  const Space2 gap(Rect2({100, 100}, {110, 110}), space.sparsity);
  gap.fill(to.fields(), {}, "0123456789", 10).wait();
  EXPECT_EQ(differences(from, to, space), 0);
  EXPECT_EQ(counts(), (Counts{1}));
  space.destroy();
}

TEST_F(ModuleTest, ConcurrentReductionsAllCountAndKeepTheirState) {
  const Grid from(kWhole, {4}, Order::rows);
  const Grid folded(kWhole, {4});
  const Grid to(kWhole, {8});
  Fields fold = folded.fields();
  Fields apply = to.fields();
  kWhole.fill(fold, {}, "\0\0\0", 4).wait();
  kWhole.fill(apply, {}, "\0\0\0\0\0\0\0", 8).wait();
  fold[0].set_redop(kScaledSum, true, true);
  apply[0].set_redop(kScaledSum, false, false);
  const Realm::Event first = kWhole.copy(from.fields(), fold, {});
  std::vector<Realm::Event> all(8);
  for (Realm::Event& event : all) event = kWhole.copy(folded.fields(), apply, {}, first);
  Realm::Event::merge_events(all).wait();
  for (const Point2& point : points_of(kWhole)) {
    ASSERT_EQ(to.at<std::int64_t>(point), std::int64_t{8} * 3 * from.at<std::int32_t>(point));
  }
  EXPECT_EQ(counts(), (Counts{0, 2, 9}));
}

TEST_F(ModuleTest, GathersAndScattersTakeAllFieldsAtOnce) {
  const Mirror indices;
  const Grid from(kWhole, {8, 4});
  const Grid gathered(kWhole, {8, 4}, Order::rows);
  const Grid scattered(kWhole, {8, 4}, Order::rows, Packing::records);
  const Through source(indices, from);
  const Through target(indices, scattered);
  kWhole.copy(source.fields, gathered.fields(), {&source.via}, {}).wait();
  kWhole.copy(from.fields(), target.fields, {&target.via}, {}).wait();
  EXPECT_EQ(differences_from_mirror(from, gathered), 0);
  EXPECT_EQ(differences_from_mirror(from, scattered), 0);
  EXPECT_EQ(counts(), (Counts{0, 0, 0, 1, 1}));
}

TEST_F(ModuleTest, RealmDoesWhatIsDeclinedBesideWhatIsTaken) {
  const Mirror indices;
  const Grid from(kWhole, {8});
  const Grid copied(kWhole, {8});
  const Grid gathered(kWhole, {8});
  Through source(indices, from);
  source.via.oor_possible = true;
  kWhole
      .copy({from.fields()[0], source.fields[0]}, {copied.fields()[0], gathered.fields()[0]},
            {&source.via}, {})
      .wait();
  EXPECT_EQ(differences(from, copied, kWhole), 0);
  EXPECT_EQ(differences_from_mirror(from, gathered), 0);
  EXPECT_EQ(counts(), (Counts{1}));
}

TEST_F(ModuleTest, WhatFerryRefusesGoesBackToRealm) {
  const Mirror indices;
  const Grid from(kWhole, {8});
  const Grid to(kWhole, {8});
  const auto twice = [](const Fields& fields) { return Fields{fields[0], fields[0]}; };
  kWhole.copy(twice(from.fields()), twice(to.fields()), {}).wait();
  EXPECT_EQ(differences(from, to, kWhole), 0);
  const Through source(indices, from);
  kWhole.copy(twice(source.fields), twice(to.fields()), {&source.via}, {}).wait();
  EXPECT_EQ(differences_from_mirror(from, to), 0);
  kWhole.fill(twice(to.fields()), {}, "0123456701234567", 16).wait();
  EXPECT_EQ(std::memcmp(to[kWhole.bounds.hi].data(), "01234567", 8), 0);
  EXPECT_EQ(counts(), (Counts{0, 0, 0, 0, 0, 5}));
}

TEST_F(ModuleTest, OnlyPlainCopiesOfManySmallPiecesGoBackToRealm) {
  std::vector<Rect2> rows;
  for (int y = 5; y <= 304; y += 3) rows.push_back({{-3, y}, {196, y + 2}});
  const std::array order{0, 1};
  const std::unique_ptr<Realm::InstanceLayoutGeneric> layout(
      Realm::InstanceLayoutGeneric::choose_instance_layout<2, int>(
          kWhole, rows, {std::vector<std::size_t>{8}, 0}, order.data()));
  const Placed crumbs(*layout, Place::host);
  const Fields between{Realm::CopySrcDstField().set_field(crumbs.instance(), 0, 8)};
  const Grid from(kWhole, {8});
  const Grid to(kWhole, {8}, Order::rows);
  kWhole.copy(from.fields(), between, {}).wait();
  EXPECT_EQ(counts(), (Counts{0, 0, 0, 0, 0, 1}));
  kWhole.copy(between, to.fields(), {}).wait();
  EXPECT_EQ(counts(), (Counts{1, 0, 0, 0, 0, 1}));
  EXPECT_EQ(differences(from, to, kWhole), 0);
}

TEST_F(ModuleTest, AnIndexOutOfRangeStopsTheProgramWithItsCause) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const Mirror indices;
  const Grid from(kWhole, {8});
  const Grid to(kWhole, {8});
  const Through source(indices, from);
  indices.at<Point2>({7, 9}) = {197, 5};
  EXPECT_DEATH(kWhole.copy(source.fields, to.fields(), {&source.via}, {}).wait(),
               "the gather of event .* failed: .*outside");
}

TEST_F(ModuleTest, PoisonPassesAndNothingMoves) {
  const Grid from(kWhole, {8});
  const Grid to(kWhole, {8});
  const std::size_t before = differences(from, to, kWhole);
  const Realm::UserEvent start = Realm::UserEvent::create_user_event();
  const Realm::Event first = kWhole.copy(from.fields(), to.fields(), {}, start);
  const Realm::Event second = kWhole.copy(from.fields(), to.fields(), {}, first);
  start.cancel();
  EXPECT_TRUE(is_poisoned(second));
  EXPECT_EQ(differences(from, to, kWhole), before);
  EXPECT_EQ(counts(), Counts{});
}

TEST_F(ModuleTest, ALongChainKeepsItsOrderAndItsStack) {
  constexpr int kLinks = 20'000;
  const Space2 small = Rect2({0, 0}, {1, 1});
  const Grid even(small, {8});
  const Grid odd(small, {8});
  const std::vector<std::byte> value = even[{1, 1}];
  const Realm::UserEvent start = Realm::UserEvent::create_user_event();
  Realm::Event last = start;
  for (int i = 0; i < kLinks; i += 4) {
    last = small.copy(even.fields(), odd.fields(), {}, last);
    last = small.fill(even.fields(), {}, "scribble", 8, last);
    last = small.copy(odd.fields(), even.fields(), {}, last);
    last = small.fill(odd.fields(), {}, "scribble", 8, last);
  }
  EXPECT_EQ(counts(), Counts{});
  start.trigger();
  last.wait();
  EXPECT_EQ((even[{1, 1}]), value);
  EXPECT_EQ(counts(), (Counts{kLinks / 2, kLinks / 2}));
}

TEST_F(ModuleTest, ProfilesAreDelivered) {
  using namespace Realm::ProfilingMeasurements;
  const Grid from(kWhole, {8});
  const Grid to(kWhole, {8});
  const Realm::Processor processor =
      Realm::Machine::ProcessorQuery(Realm::Machine::get_machine()).first();
  for (const Space2& space : {Space2(Rect2({5, 5}, {5, 5})), kWhole}) {
    const Realm::UserEvent reported = Realm::UserEvent::create_user_event();
    Realm::ProfilingRequestSet requests;
    requests.add_request(processor, kProfileTask, &reported, sizeof reported)
        .add_measurement<OperationTimeline>()
        .add_measurement<OperationCopyInfo>();
    space.copy(from.fields(), to.fields(), requests).wait();
    EXPECT_FALSE(is_poisoned(reported));
  }
  EXPECT_EQ(counts(), (Counts{2}));
}

TEST_F(ModuleTest, MemoryThatRealmPinsLateIsNotStaged) {
  const Grid from(kWhole, {8}, Order::columns, Packing::arrays, Place::pinned_late);
  const Grid to(kWhole, {8}, Order::columns, Packing::arrays, Place::frame_buffer);
  const std::uint64_t before = commands_of("host");
  kWhole.copy(from.fields(), to.fields(), {}).wait();
  EXPECT_EQ(commands_of("host"), before);
  EXPECT_EQ(counts(), (Counts{1}));
}

TEST_F(ModuleTest, AScatterOnADeviceOrdersEqualIndicesOnlyIfTheyArePossible) {
  const Mirror mirror;
  const Grid from(kWhole, {4});
  const Grid back(kWhole, {4});
  const auto on_device = [](std::size_t size) {
    return Grid(kWhole, {size}, Order::columns, Packing::arrays, Place::emulated_device);
  };
  const Grid indices = on_device(sizeof(Point2));
  const Grid values = on_device(4);
  const Grid to = on_device(4);
  const auto commands_of_scatter = [&](bool aliasing_possible) {
    kWhole.copy(mirror.fields(), indices.fields(), {}).wait();
    kWhole.copy(from.fields(), values.fields(), {}).wait();
    Through target(indices, to);
    target.via.aliasing_possible = aliasing_possible;
    const std::uint64_t before = commands_of("hip0");
    kWhole.copy(values.fields(), target.fields, {&target.via}, {}).wait();
    const std::uint64_t commands = commands_of("hip0") - before;
    kWhole.copy(to.fields(), back.fields(), {}).wait();
    return commands;
  };
  const std::uint64_t unordered = commands_of_scatter(false);
  EXPECT_EQ(differences_from_mirror(from, back), 0);
  for (const Point2& point : points_of(kWhole)) mirror.at<Point2>(point) = {7, 9};
  EXPECT_GT(commands_of_scatter(true), unordered);
  EXPECT_EQ((back[{7, 9}]), from[kWhole.bounds.hi]);
}

TEST_F(ModuleTest, OnlyTheDevicesThatRealmHasAreUsed) {
  ASSERT_EQ(engine().device_count(), 1);
  EXPECT_EQ(engine().memories()[engine().device(0).id].number, kRealmsDevice);
}

TEST_F(ModuleTest, DataPassesThroughAnEmulatedDevice) {
  const Mirror indices;
  const Grid from(kWhole, {4, 2});
  const Grid to(kWhole, {4, 2});
  const Grid first(kWhole, {4, 2}, Order::rows, Packing::records, Place::emulated_device);
  const Grid second(kWhole, {4, 2}, Order::columns, Packing::arrays, Place::emulated_device);
  const Through source(indices, first);
  Realm::Event last = kWhole.copy(from.fields(), first.fields(), {});
  last = kWhole.copy(source.fields, second.fields(), {&source.via}, {}, last);
  kWhole.copy(second.fields(), to.fields(), {}, last).wait();
  EXPECT_EQ(differences_from_mirror(from, to), 0);

  const Grid sums(kWhole, {8});
  Fields apply = sums.fields();
  apply[0].set_redop(kScaledSum, false, true);
  const Point2 point(7, 9);
  const std::int64_t before = sums.at<std::int64_t>(point);
  const std::int32_t five = 5;
  last = kWhole.fill({second.fields()[0]}, {}, &five, sizeof five);
  kWhole.copy({second.fields()[0]}, apply, {}, last).wait();
  EXPECT_EQ(sums.at<std::int64_t>(point), before + 15);
  EXPECT_EQ(counts(), (Counts{2, 1, 1, 1}));
}

}  // namespace
}  // namespace ferry::realm::test
