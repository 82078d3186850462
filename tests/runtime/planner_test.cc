// The shapes that plans take. The conformance suite checks what they do.

#include "runtime/planner/binding.h"
#include "runtime/planner/plan_cache.h"
#include "tests/support/statuses.h"

namespace ferry::test {
namespace {

using namespace runtime;
using testing::ElementsAre;

/// Takes every step and runs none.
class Quoter final : public Channel {
 public:
  const ChannelInfo& info() const override { return info_; }
  std::optional<Quote> quote(const Step& /*step*/) const override {
    return Quote{1, 1, "anything"};
  }
  std::size_t room(bool /*urgent*/) const override { return 0; }
  void accept(std::span<Task* const> /*batch*/, bool /*urgent*/) override {}
  Activity progress(std::vector<Task*>& /*finished*/) override { return Activity::idle; }
  std::uint64_t commands() const override { return 0; }

 private:
  ChannelInfo info_{.name = "quoter"};
};

class Planning : public testing::Test {
 public:
  /// The planner never touches data, so any distinct addresses do.
  static View at(std::uintptr_t tebibytes, const Layout& layout) {
    return view(reinterpret_cast<std::byte*>(tebibytes << 40), layout);
  }

  std::shared_ptr<const Plan> plan(const Transfer& transfer) {
    Binding binding(transfer);
    const Operands operands(binding.slots, 1);
    binding.request.placements = place(binding.slots, operands.addresses, transfer.disjoint);
    if (auto known = cache.find(binding.request)) return known;
    auto made = make_plan(binding.request, catalog);
    cache.keep(binding.request, made);
    return made;
  }
  template <class Shape>
  Shape only(const Transfer& transfer) {
    const PlannedStep* step = plan(transfer)->only_step;
    if (step == nullptr) throw std::logic_error(to_text(*plan(transfer), catalog));
    return std::get<Shape>(step->step.shape);
  }

  MemoryInfo host{.name = "host"};
  Quoter quoter;
  Catalog catalog{{&host, 1}, {&quoter}, 1 << 20, 1 << 20};
  PlanCache cache;
};

TEST_F(Planning, ContiguousDimensionsMergeEvenWhenBothSidesRunBackwards) {
  const Layout layout = Layout::dense(row_major(4, 1, 5, 6), 8);
  const Nest nest =
      only<Pairs>({.from = at(1, layout).flip(2), .to = at(2, layout).flip(2)}).nests.at(0);
  EXPECT_EQ(nest.element, 960);
  EXPECT_TRUE(nest.axes.empty());
}

TEST_F(Planning, AThousandLikeFieldsAreOnePair) {
  const std::vector<std::int64_t> sizes(1024, 8);
  const Pairs pairs = only<Pairs>(
      {.from = at(1, Layout::struct_of_arrays(column_major(32, 32), sizes)).slice({1, 31}, {1, 31}),
       .to = at(2, Layout::struct_of_arrays(column_major(30, 30), sizes))});
  ASSERT_EQ(pairs.nests.size(), 1);
  EXPECT_THAT(pairs.nests[0].axes, ElementsAre(Axis{30, 256, 240}, Axis{1024, 8192, 7200}));
}

TEST_F(Planning, RecordsAndArraysMeetInOneTranspose) {
  const Shape shape = column_major(1000);
  for (const auto& [sizes, nests] :
       {std::pair<std::vector<std::int64_t>, int>{{4, 4, 4}, 1}, {{8, 8, 2, 1}, 4}}) {
    const View records = at(1, Layout::array_of_structs(shape, sizes));
    const View arrays = at(2, Layout::struct_of_arrays(shape, sizes));
    EXPECT_EQ(only<Transpose>({.from = records, .to = arrays}).nests.size(), nests);
    EXPECT_EQ(only<Transpose>({.from = arrays, .to = records}).nests.size(), nests);
    EXPECT_TRUE(
        only<Pairs>({.from = records, .to = at(3, records.layout())}).nests.at(0).axes.empty());
    const View rows = at(4, Layout::array_of_structs(row_major(30, 40), sizes));
    const View columns = at(5, Layout::struct_of_arrays(column_major(30, 40), sizes));
    EXPECT_EQ(only<Transpose>({.from = rows, .to = columns}).nests.size(), nests);
    EXPECT_EQ(only<Transpose>({.from = columns, .to = rows}).nests.size(), nests);
  }
}

TEST_F(Planning, BlockedLayoutsTakeOnePass) {
  const Shape shape = column_major(1024);
  const View blocks = at(1, Layout::blocked(shape, {4, 4, 4}, 4));
  const auto steps = [&](const Layout& other) {
    const auto made = plan({.from = blocks, .to = at(2, other)});
    EXPECT_NE(made->only_step, nullptr) << to_text(*made, catalog);
    return nests_of(made->legs.at(0).stages.at(0).steps.at(0).step).size();
  };
  EXPECT_EQ(steps(Layout::array_of_structs(shape, {4, 4, 4})), 1);
  EXPECT_EQ(steps(Layout::struct_of_arrays(shape, {4, 4, 4})), 1);
  EXPECT_EQ(steps(Layout::blocked(shape, {4, 4, 4}, 16)), 1);
}

TEST_F(Planning, GatherOfBlockedRowsTakesFewSteps) {
  const View table = at(1, Layout::blocked(row_major(4, 100'001), {4, 4}, 8));
  const auto made = plan({.from = table.at(index_list({1, 3})),
                          .to = at(2, Layout::struct_of_arrays(row_major(2, 100'001), {4, 4}))});
  EXPECT_EQ(made->legs.at(0).stages.at(0).steps.size(), 2);
}

TEST_F(Planning, SparseStepsShareTheDomainsList) {
  std::vector<std::int64_t> runs;
  for (std::int64_t i = 0; i < 1000; ++i) runs.insert(runs.end(), {3 * i, 2});
  const Domain domain(1, runs);
  const Layout layout = Layout::struct_of_arrays(column_major(3000), {8, 4});
  EXPECT_EQ(
      only<Pairs>({.from = at(1, layout), .to = at(2, layout), .domain = domain}).points.boxes,
      domain.boxes());
}

TEST_F(Planning, ALargePlanPushesOutThoseOfDomainsThatAreGoneAndNoOthers) {
  constexpr std::int64_t kRuns = 30'000;
  std::vector<std::int64_t> runs;
  for (std::int64_t i = 0; i < kRuns; ++i) runs.insert(runs.end(), {3 * i, 2});
  const Layout layout = Layout::dense(column_major(3 * kRuns), 1);
  const auto watch = [&](const Domain& domain) -> std::weak_ptr<const Plan> {
    return plan({.from = at(1, layout), .to = at(2, layout), .domain = domain});
  };
  const Domain kept(1, runs);
  const auto of_kept = watch(kept);
  const auto of_dense = watch({});
  const auto of_gone = watch(Domain(1, runs));
  watch(Domain(1, runs));
  EXPECT_FALSE(of_kept.expired());
  EXPECT_FALSE(of_dense.expired());
  EXPECT_TRUE(of_gone.expired());
}

TEST_F(Planning, TransfersThatDifferOnlyInPlaceShareAPlan) {
  const Layout layout = Layout::dense(row_major(100, 100), 4);
  const auto tile = [&](std::int64_t corner, std::int64_t size) {
    return plan({.from = at(1 + corner, layout),
                 .to = at(99, layout),
                 .domain = Box{{corner, corner}, {size, size}}});
  };
  const auto first = tile(0, 10);
  EXPECT_NE(tile(0, 11), first);
  EXPECT_EQ(tile(37, 10), first);
}

TEST_F(Planning, OnlyRealOverlapTakesASnapshot) {
  const View all = at(1, Layout::dense(column_major(2, 1000), 4));
  EXPECT_TRUE(plan({.from = all.slice({0, 1}, {0, 1000}), .to = all.slice({1, 2}, {0, 1000})})
                  ->snapshots.empty());
  const Transfer shift{.from = all.slice({0, 1}, {1, 1000}), .to = all.slice({0, 1}, {0, 999})};
  EXPECT_EQ(plan(shift)->snapshots.at(0).bytes, 3996);

  const View large = at(1, Layout::dense(column_major(1 << 20), 4));
  EXPECT_THAT(thrown_by([&] { plan({.from = large.flip(0), .to = large}); }),
              FailsWith(Code::limit_exceeded, "snapshot of at least 4194304 bytes"));
}

TEST_F(Planning, PlansPrint) {
  const auto made = plan({.from = at(1, Layout::dense(row_major(6, 7), 4)),
                          .to = at(2, Layout::dense(column_major(6, 7), 4))});
  EXPECT_EQ(to_text(*made, catalog),
            "168 B in 1 leg\n"
            "  leg 1:\n"
            "    transpose, host > host, 168 B; on quoter by anything\n"
            "      4 B x 6 (strides 28 > 4) x 7 (strides 4 > 24)\n");
}

}  // namespace
}  // namespace ferry::test
