// Faults that other copy engines have had with index arrays. Each names its public report.

#include "tests/conformance/fixture.h"

namespace ferry::conformance {
namespace {

using Values = std::vector<std::int64_t>;

class KnownIndirectFault : public InOneMemory {};
INSTANTIATE_TEST_SUITE_P(, KnownIndirectFault, both_memories(), memory_name);
class KnownIndirectLinkFault : public OnDevice {
 protected:
  void use_staging(std::size_t bytes) {
    EngineOptions options = test::device_options();
    options.staging_bytes = bytes;
    start(options);
  }
};

Values reversed(std::size_t count) {
  Values values = counting<std::int64_t>(count);
  std::ranges::reverse(values);
  return values;
}

// StanfordLegion/legion#906
TEST_P(KnownIndirectFault, TargetMayHaveManyInstances) {
  for (const std::size_t count : {127, 128, 129, 300, 2049}) {
    // Gaps keep the instances from being one array.
    Values spaced(5 * count, -1);
    for (std::size_t i = 0; i < 4 * count; ++i)
      spaced[i / 4 * 5 + i % 4] = static_cast<std::int64_t>(i);
    const Buffer storage = make(home, spaced);
    std::vector<View> instances;
    for (std::int64_t k = 0; k < static_cast<std::int64_t>(count); ++k) {
      instances.push_back(
          storage.view(Layout::dense(column_major(4).starting_at({4 * k}), 8), 40 * k));
    }
    const View target = View::of_pieces(instances);
    const Buffer indices = make(home, reversed(4 * count));
    const Buffer dense = make(home, Values(4 * count));
    run({.from = target.at(indices), .to = dense});
    EXPECT_EQ(read<std::int64_t>(dense), reversed(4 * count));
    run({.from = constant(std::int64_t{0}), .to = target});
    run({.from = dense, .to = target.at(indices)});
    EXPECT_EQ(read<std::int64_t>(storage), spaced);
  }
}

// StanfordLegion/legion#1084
TEST_P(KnownIndirectFault, BadScatterIndexIsReportedOrSkipped) {
  const Buffer from = make(home, std::vector<char>{'a', 'b', 'c', 'd'});
  for (const std::int64_t bad : {std::int64_t{4}, std::int64_t{-1}, std::int64_t{1} << 40}) {
    const Buffer indices = make(home, Values{1, 2, 3, bad});
    const Buffer to = make(home, std::vector<char>(6, 'z'));
    Transfer scatter{.from = from, .to = to.slice({1, 5}).at(indices)};
    EXPECT_THAT(
        engine->copy(scatter).wait(),
        FailsWith(Code::bad_index, "1 index lies outside the target, the first at position 3"));
    run({.from = constant('z'), .to = to.slice({1, 5})});
    scatter.on_bad_index = BadIndex::skip;
    run(scatter);
    EXPECT_EQ(read<char>(to), (std::vector<char>{'z', 'z', 'a', 'b', 'c', 'z'}));
  }
}

// StanfordLegion/realm#100
TEST_F(KnownIndirectLinkFault, WidePointsSurviveStaging) {
  use_staging(65'536);
  for (const std::size_t rank : {3, 6, 7}) {
    Point extents = Point::filled(rank, rank == 3 ? 16 : 4);
    if (rank == 7) extents.back() = 1;
    Values points;
    for (std::int64_t number : reversed(4096)) {
      for (const std::int64_t extent : extents)
        points.push_back(std::exchange(number, number / extent) % extent);
    }
    const Buffer table = make(device, counting<std::int64_t>(4096));
    const Buffer to = make(device, Values(4096));
    const View indices =
        view(points.data(), Layout::dense(column_major(4096), 8 * std::ssize(extents)));
    run({.from = table.view(Layout::dense(column_major(extents), 8)).at(indices), .to = to});
    EXPECT_EQ(read<std::int64_t>(to), reversed(4096));
  }
}

// StanfordLegion/realm#164
TEST_F(KnownIndirectLinkFault, GatherSendsItsLastShortChunk) {
  for (const std::size_t staging : {4 << 10, 64 << 10}) {
    use_staging(staging);
    const Buffer table = make(device, counting<std::int64_t>(10'000));
    const Buffer indices = make(device, reversed(10'000));
    Values result(10'000);
    run({.from = table.at(indices.view(Layout::dense(column_major(100, 100), 8), 0, Scalar::int64)),
         .to = view(result.data(), column_major(100, 100))});
    EXPECT_EQ(result, reversed(10'000));
  }
}

// StanfordLegion/legion#1866
TEST_F(KnownIndirectLinkFault, GatherIsOneKernelAndAtMostOneUpload) {
  Values indices = counting<std::int64_t>(50'000);
  for (std::int64_t& index : indices) index = 7919 * index % 50'000;
  const Buffer table = make(device, counting<std::int64_t>(50'000));
  for (const Memory memory : {device, Engine::host()}) {
    const Buffer list = make(memory, indices);
    const Buffer to = make(device, Values(50'000));
    const std::uint64_t before = commands_of("hip0");
    run({.from = table.at(list), .to = to});
    EXPECT_EQ(commands_of("hip0") - before, memory == device ? 1 : 2);
    EXPECT_EQ(read<std::int64_t>(to), indices);
  }
}

}  // namespace
}  // namespace ferry::conformance
