#include <gmock/gmock.h>

#include <set>

#include "harness/support/input_error.h"
#include "harness/support/random.h"
#include "harness/support/text.h"
#include "harness/workload/indices.h"
#include "harness/workload/sweep.h"
#include "tests/harness/cases.h"

namespace ferry::harness {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

struct Refusal {
  std::string input;
  std::string message;
};

std::string repeated(const std::string& part, int times) {
  std::string text;
  for (int i = 0; i < times; ++i) text += part;
  return text;
}

TEST(Parse, FillsInTheDefaults) {
  const Case spec = case_with(R"("fields": [4, 2], "extents": [5, 3])");
  EXPECT_EQ(spec.op, Op::copy);
  EXPECT_EQ(spec.requests, Requests::one);
  EXPECT_EQ(spec.record_size(), 6);
  EXPECT_EQ(spec.source.box, Box::of({5, 3}));
  EXPECT_THAT(spec.destination.order, ElementsAre(0, 1));
  EXPECT_FALSE(spec.source.interleaved);
  ASSERT_EQ(spec.routes.size(), 1U);
  EXPECT_EQ(spec.routes[0].name, "host>host");
}

TEST(Parse, MakesPromisesWhereTheyHold) {
  const std::string shape = R"("fields": [8], "extents": [9], "target": [9], )";
  EXPECT_TRUE(case_with(shape + R"("op": "scatter")").unique);
  EXPECT_FALSE(case_with(shape + R"("op": "scatter", "unique": false)").unique);
  EXPECT_FALSE(case_with(shape + R"("op": "scatter", "indices": "repeated")").unique);
  EXPECT_TRUE(case_with(shape + R"("op": "scatter_add")").exclusive);
  EXPECT_FALSE(case_with(shape + R"("op": "scatter_add", "exclusive": false)").exclusive);
  EXPECT_FALSE(case_with(shape + R"("op": "scatter_add", "requests": "per_piece")").exclusive);
}

TEST(Parse, TakesFilesAsEditorsAndScriptsWriteThem) {
  const auto cases =
      parse_workload("\xef\xbb\xbf[\r\n{\"name\": \"c\", \"fields\": [4.0], \"extents\": [1e3]}]");
  EXPECT_THAT(cases.at(0).extents, ElementsAre(1000));
  EXPECT_EQ(cases.at(0).record_size(), 4);
}

TEST(Parse, TakesCommentsAndNulls) {
  const Case spec = case_with(R"("fields": [4], // floats
                                 "extents": [3 /* x */, 5], "group": "a//b", "src": null)");
  EXPECT_THAT(spec.source.box.extents, ElementsAre(3, 5));
  EXPECT_EQ(spec.group, "a//b");
}

TEST(Parse, RefusesABadFileWithTheCause) {
  const std::string good = R"({"name": "a", "fields": [1], "extents": [1]})";
  for (const Refusal& bad : std::vector<Refusal>{
           {"", "not JSON"},
           {"[" + good + ",]", "line 1, column"},
           {"[" + good + "] x", "not JSON"},
           {std::string("[]\0x", 4), "UTF-8"},
           {good, "the workload must be a list"},
           {"[3]", "case 1 must be an object, but is 3"},
           {"[{}]", "case 1 lacks the key 'name'"},
           {R"([{"name": 7}])", "case 1: 'name' must be text, but is 7"},
           {R"([{"name": ""}])", "'name' must be text of 1 to 200 bytes"},
           {"[" + good + "," + good + "]", "case 2 repeats the name 'a'"},
           {"[" + good + R"(, {"op": 1, "op": 2}])", "case 2: the key 'op' appears twice"},
           {"[" + repeated("0,", 100'000) + "0]", "must have 0 to 100000 entries"},
           {std::string(1'000'000, '['), "nest more than 8 deep"},
       }) {
    EXPECT_THAT([&] { parse_workload(bad.input); },
                ThrowsMessage<InputError>(HasSubstr(bad.message)));
  }
}

TEST(Parse, RefusesABadCaseWithTheCause) {
  const std::string line = R"("fields": [8], "extents": [8], )";
  const std::string plane = R"("fields": [4], "extents": [8, 8], )";
  for (const Refusal& bad : std::vector<Refusal>{
           {R"("fields": [4])", "case 'c' lacks the key 'extents'"},
           {line + R"("extent": 1)", "case 'c' has the unknown key 'extent'"},
           {line + R"("target": [4])", "unknown key 'target'"},
           {line + R"("src": {"pitch": 1})", "case 'c': 'src' has the unknown key 'pitch'"},
           {line + R"("op": "move")", "'op' must be one of copy, fill"},
           {R"("fields": 4, "extents": [8])", "'fields' must be a list, but is 4"},
           {R"("fields": [], "extents": [8])", "'fields' must have 1 to"},
           {R"("fields": [0], "extents": [8])", "'fields[0]' must be a whole number from 1"},
           {R"("fields": [4], "extents": [1, -1])", "'extents[1]' must be a whole number"},
           {R"("fields": [4], "extents": [1.5])", "but is 1.5"},
           {R"("fields": [4], "extents": ["8"])", R"(but is "8")"},
           {R"("fields": [4], "extents": [18446744073709551615])", "but is 18446744073709551615"},
           {R"("fields": [4], "extents": [4294967296, 4294967296])", "'extents' overflows"},
           {R"("fields": [4], "extents": [0, 4294967296, 4294967296])", "'extents' overflows"},
           {R"("fields": [4], "extents": [1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1])", "but has 17"},
           {line + R"("field_repeat": 2000000)", "'field_repeat' must be"},
           {plane + R"("src": {"extents": [8]})", "'src.extents' must have 2 entries"},
           {plane + R"("src": {"extents": [8, 7]})", "dimension 1 holds [0, 7), but needs [0, 8)"},
           {plane + R"("dst": {"lo": [-1, 0]})", "'dst' does not contain the domain"},
           {plane + R"("dst": {"lo": [1, 0], "extents": [20, 8]})", "holds [1, 21)"},
           {plane + R"("dst": {"order": [1, 1]})", "each dimension once"},
           {plane + R"("dst": {"interleaved": 1})", "must be true or false"},
           {plane + R"("op": "reduce")", "multiples of 8"},
           {plane + R"("pieces": {"kind": "runs", "max_length": 2})", "need a 1-D domain"},
           {line + R"("pieces": {"kind": "blocks", "length": 0})", "'pieces.length' must be"},
           {R"("fields": [1], "extents": [9, 3, 9], "pieces": {"kind": "shell", "width": 2})",
            "at most half"},
           {line + R"("requests": "chain")", "lacks the key 'chain_length'"},
           {line + R"("op": "fill", "requests": "chain")", "only for a copy"},
           {line + R"("op": "gather", "target": [0])", "'target[0]' must be"},
           {line + R"("op": "gather", "target": [9], "index_bytes": 2)", "4 or 8"},
           {line + R"("op": "gather", "target": [3000000000], "index_bytes": 4)", "overflow"},
           {line + R"("op": "scatter", "target": [7])", "too few for 8 distinct"},
           {line + R"("op": "scatter", "target": [9], "indices": "repeated", "unique": true)",
            "cannot be promised"},
           {line + R"("op": "gather_ranges", "target": [4], "max_length": 4)", "less than"},
           {line + R"("routes": ["host>gpu"])", "'routes[0]' must be FROM>TO"},
           {line + R"("routes": ["host>host", "host>host"])", "repeats host>host"},
       }) {
    EXPECT_THAT([&] { case_with(bad.input); }, ThrowsMessage<InputError>(HasSubstr(bad.message)));
  }
}

TEST(Parse, TheBuiltInSetHasEveryOperation) {
  std::set<Op> ops;
  for (const Case& spec : parse_workload(built_in_workload())) ops.insert(spec.op);
  EXPECT_EQ(ops.size(), 7U);
}

TEST(Random, IsSplitmix64) {
  Random random(1234567);
  EXPECT_EQ(random.next(), 6457827717110365317U);
  random.skip(1);
  EXPECT_EQ(random.next(), 9817491932198370423U);
}

TEST(Pieces, FollowTheirRules) {
  const Case blocks =
      case_with(R"("fields": [1], "extents": [10], "pieces": {"kind": "blocks", "length": 4})");
  EXPECT_THAT(Geometry(blocks).pieces, ElementsAre(Box{{0}, {4}}, Box{{4}, {4}}, Box{{8}, {2}}));

  const Case runs =
      case_with(R"("fields": [1], "extents": [5], "pieces": {"kind": "runs", "max_length": 1})");
  EXPECT_THAT(Geometry(runs).pieces, ElementsAre(Box{{0}, {1}}, Box{{2}, {1}}, Box{{4}, {1}}));

  // From state 1, the first four numbers are odd, odd, even and odd.
  const Case tiles =
      case_with(R"("fields": [1], "extents": [5, 7], "pieces": {"kind": "tiles", "tile": [2, 3]})");
  EXPECT_THAT(Geometry(tiles).pieces,
              ElementsAre(Box{{0, 0}, {2, 3}}, Box{{3, 0}, {2, 3}}, Box{{3, 4}, {2, 3}}));

  const Case shell =
      case_with(R"("fields": [1], "extents": [7, 8, 9], "pieces": {"kind": "shell", "width": 2})");
  EXPECT_EQ(Geometry(shell).pieces.size(), 26U);
  EXPECT_EQ(Geometry(shell).points, 7 * 8 * 9 - 3 * 4 * 5);
}

TEST(Pieces, PastTheLimitAreRefused) {
  const Case spec =
      case_with(R"("fields": [1], "extents": [1e15], "pieces": {"kind": "blocks", "length": 1})");
  EXPECT_THAT([&] { return Geometry(spec); },
              ThrowsMessage<InputError>(HasSubstr("more than 16777216 pieces")));
}

TEST(Indices, OfAScatterAreDistinctUnlessRepeated) {
  for (const std::string order : {"random", "sorted", "clustered", "repeated"}) {
    const Case spec = case_with(
        R"("op": "scatter", "fields": [1], "extents": [999], "target": [40, 30], "indices": ")" +
        order + '"');
    const std::vector<std::int64_t> positions = draw_indices(Geometry(spec)).positions;
    const std::set<std::int64_t> distinct(positions.begin(), positions.end());
    EXPECT_EQ(distinct.size() == 999, order != "repeated") << order;
    EXPECT_EQ(std::is_sorted(positions.begin(), positions.end()), order == "sorted") << order;
    EXPECT_LT(*distinct.rbegin(), 1200) << order;
  }
}

TEST(Sweep, DrawsValidCasesOfEveryOperationAndRank) {
  std::set<Op> ops;
  std::set<std::size_t> ranks;
  for (const Case& spec : parse_workload(draw_sweep({.seed = 5, .count = 5000}, {}).workload)) {
    ops.insert(spec.op);
    ranks.insert(spec.extents.size());
    for (const Storage* storage : {&spec.source, &spec.destination}) {
      EXPECT_LT(product(storage->box.extents) * spec.record_size(), 5LL << 28) << spec.name;
    }
  }
  EXPECT_EQ(ops.size(), 7U);
  EXPECT_EQ(ranks.size(), 12U);
}

TEST(Sweep, ANameMeansOneCaseWhateverIsPicked) {
  const Sweep dense = draw_sweep({.seed = 9, .count = 5, .dense = true}, {});
  const auto& [name, shape] = *dense.shapes.rbegin();
  EXPECT_EQ(draw_sweep({.seed = 9}, {.cases = {name}}).shapes.at(name), shape);
  EXPECT_NE(draw_sweep({.seed = 10, .count = 5, .dense = true}, {}).workload, dense.workload);
}

TEST(Text, EscapesWhatATerminalWouldObey) {
  EXPECT_EQ(printable("a\x1b[2J\n\x9b"), R"(a\x1b[2J\n\x9b)");
  EXPECT_EQ(printable("caf\xc3\xa9 \"{}\""), "caf\xc3\xa9 \"{}\"");
}

}  // namespace
}  // namespace ferry::harness
