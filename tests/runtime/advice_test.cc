// Likely mistakes get a message that says what to change, and plans are explained in plain words.

#include "ferry/file.h"
#include "tests/channels/file/scratch_file.h"
#include "tests/support/engines.h"
#include "tests/support/statuses.h"

namespace ferry::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Advice : public testing::Test {
 public:
  std::string refusal(const Transfer& transfer) { return engine.submit(transfer).wait().message(); }

  Engine engine{host_options()};
  Buffer from = engine.allocate<double>(Engine::host(), row_major(400, 600));
  Buffer to = engine.allocate<double>(Engine::host(), row_major(400, 600));
};

TEST_F(Advice, OnExtentsAndCoordinates) {
  EXPECT_THAT(refusal({.from = from, .to = to.view<double>(column_major(600, 400))}),
              HasSubstr("View::permute"));
  EXPECT_THAT(refusal({.from = from.slice({1, 399}, {1, 599}), .to = to}),
              HasSubstr("slice the larger side"));
  EXPECT_THAT(
      refusal({.from = from.slice({8, 16}, {8, 16}), .to = to, .domain = Box{{8, 8}, {8, 8}}}),
      HasSubstr("View::slice renumbers from 0"));
  EXPECT_THAT(thrown_by([&] {
                from.slice({0, 401}, {0, 600});
              }).message(),
              HasSubstr("stops short of its end"));
}

TEST_F(Advice, OnTypes) {
  EXPECT_THAT(refusal({.from = from, .to = to.view<float>(row_major(400, 600))}),
              HasSubstr("give both sides the same one"));
  EXPECT_THAT(refusal({.from = constant(0), .to = to}), HasSubstr("give the constant that type"));
  EXPECT_THAT(refusal({.from = from, .to = to, .with = sum<float>()}),
              HasSubstr("name that type in the reduction"));
  EXPECT_THAT(thrown_by([&] { from.at(to); }).message(), HasSubstr("32- or 64-bit integers"));
  EXPECT_THAT(engine.copy({.from = constant(0.0), .to = to}).wait().message(),
              HasSubstr("is for Engine::fill"));
}

TEST_F(Advice, OnLifetimesRightsAndMemories) {
  const View dangling = engine.allocate<double>(Engine::host(), row_major(400, 600));
  EXPECT_THAT(refusal({.from = dangling, .to = to}), HasSubstr("keep the Buffer until"));
  EXPECT_THAT(refusal({.from = from, .to = view(to.data<const double>(), row_major(400, 600))}),
              HasSubstr("use a pointer that is not const"));
  EXPECT_THAT(thrown_by([&] { engine.device(0); }).message(), HasSubstr("Engine::notes says why"));

  const ScratchFile scratch;
  const Buffer file = create_file(engine, scratch.path(), 80);
  const Transfer unnamed{.from = view(file.data<double>(), row_major(10)),
                         .to = to.view<double>(row_major(10))};
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_THAT(refusal(unnamed),
                AllOf(HasSubstr("its address lies in file"), HasSubstr("Engine::locate")));
  }
  EXPECT_EQ(thrown_by([&] { engine.explain(unnamed); }).message(), refusal(unnamed));
}

TEST_F(Advice, OnWhatWasMergedAndWhatBoundsIt) {
  EXPECT_THAT(engine.explain({.from = from, .to = to}),
              AllOf(HasSubstr("Copies 1.8 MiB."),
                    HasSubstr("2 dimensions and 1 field became one run of 1.8 MiB."),
                    HasSubstr("Route: host > host, directly."),
                    HasSubstr("Bound by the bandwidth of host memory.")));
  EXPECT_THAT(
      engine.explain({.from = from.view<double>(row_major(60'000, 4)).slice({0, 60'000}, {0, 3}),
                      .to = to.view<double>(row_major(60'000, 3))}),
      AllOf(HasSubstr("1 loop around one run of 24 B."),
            HasSubstr("runs of only 24 B in the source")));
  EXPECT_THAT(engine.explain({.from = from, .to = to, .with = sum<double>()}),
              HasSubstr("`.exclusive = true`"));
  EXPECT_THAT(engine.explain({.from = to.flip(0), .to = to}), HasSubstr("`.disjoint = true`"));
  const Buffer indices = engine.allocate<int>(Engine::host(), row_major(240'000));
  EXPECT_THAT(engine.explain({.from = from.view<double>(row_major(240'000)),
                              .to = to.view<double>(row_major(240'000)).at(indices)}),
              HasSubstr("`.unique = true`"));
  EXPECT_THAT(engine.explain({.from = from.slice({0, 0}, {0, 1}), .to = to.slice({0, 0}, {0, 1})}),
              HasSubstr("Moves nothing."));

  const ScratchFile scratch;
  const Buffer file = create_file(engine, scratch.path(), from.size());
  EXPECT_THAT(engine.explain({.from = from, .to = file.view<double>(column_major(400, 600))}),
              AllOf(HasSubstr("Route: host > host > file, through staging in"),
                    HasSubstr("writes on the channel file")));
  EXPECT_THAT(engine.explain({.from = constant(std::byte{}), .to = file.slice({0, 8})}),
              HasSubstr("Bound by latency"));
}

}  // namespace
}  // namespace ferry::test
