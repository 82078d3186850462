#include <map>
#include <nlohmann/json.hpp>

#include "ferry/file.h"
#include "tests/channels/file/scratch_file.h"
#include "tests/support/engines.h"
#include "tests/support/statuses.h"

namespace ferry::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::Pair;
using testing::UnorderedElementsAre;

class Trace : public testing::Test {
 public:
  static EngineOptions recording(std::size_t transfers) {
    EngineOptions options = host_options();
    options.traced_transfers = transfers;
    return options;
  }

  /// The events whose `key` is `value`.
  std::vector<json> events(const char* key, const char* value) const {
    std::vector<json> found;
    const json trace = json::parse(engine.trace());
    for (const json& event : trace.at("traceEvents")) {
      if (event.value(key, "") == value) found.push_back(event);
    }
    return found;
  }

  /// The name of the transfer whose slice holds the moment of `event`.
  std::string transfer_at(const json& event) const {
    for (const json& slice : events("cat", "transfer")) {
      const double since = event["ts"].get<double>() - slice["ts"].get<double>();
      if (slice["tid"] == event["tid"] && since >= 0 && since <= slice["dur"]) return slice["name"];
    }
    return {};
  }

  Event fill(std::string_view name, const Events& after = {}) {
    return engine.reduce(
        {.from = constant(1.0), .to = values, .with = sum<double>(), .after = after, .name = name});
  }

  Engine engine{recording(8)};
  Buffer values = engine.allocate<double>(Engine::host(), row_major(512, 512));
};

TEST_F(Trace, ShowsWaitingAndDependenciesThroughMerges) {
  UserEvent gate;
  const Event first = fill("first", {gate});
  const Event second = fill("second", {gate});
  const Event last = fill("last", {Event::merge({first, second})});
  EXPECT_THAT(events("cat", "transfer"), testing::IsEmpty());
  gate.trigger();
  ASSERT_THAT(last.wait(), IsOk());

  EXPECT_EQ(events("name", "waiting").size(), 3);
  EXPECT_EQ(events("name", "running").size(), 3);
  std::map<int, std::pair<std::string, std::string>> arrows;
  for (const json& end : events("cat", "dependency")) {
    auto& [from, to] = arrows[end["id"]];
    (end["ph"] == "s" ? from : to) = transfer_at(end);
  }
  EXPECT_THAT(arrows, UnorderedElementsAre(Pair(1, Pair("first", "last")),
                                           Pair(2, Pair("second", "last"))));
}

TEST_F(Trace, PutsEachStepInItsChannelsLane) {
  const ScratchFile scratch;
  const Buffer file = create_file(engine, scratch.path(), values.size());
  ASSERT_THAT(engine.copy({.from = values, .to = file.view<double>(column_major(512, 512))}).wait(),
              IsOk());

  std::map<int, std::string> lanes;
  for (const json& event : events("name", "process_name"))
    lanes[event["pid"]] = event["args"]["name"];
  std::map<std::string, std::size_t> bytes;
  std::map<int, double> row_ends;
  for (const json& step : events("cat", "step")) {
    bytes[lanes[step["pid"]]] += step["args"]["bytes"].get<std::size_t>();
    EXPECT_GE(step["ts"], row_ends[step["tid"]]) << "slices of one row must not overlap";
    row_ends[step["tid"]] = step["ts"].get<double>() + step["dur"].get<double>();
  }
  EXPECT_THAT(
      bytes, ElementsAre(Pair("channel file", values.size()), Pair("channel host", values.size())));
  EXPECT_EQ(events("cat", "transfer").at(0)["args"]["route"], "host > host > file");
}

TEST_F(Trace, KeepsAnyNameAsText) {
  const std::string odd = "\"}],\\ \n\x01 é \xf0\x9f\x9a\xa2";
  ASSERT_THAT(fill(odd).wait(), IsOk());
  ASSERT_THAT(fill("bad \xff\xc3 \xed\xa0\x80").wait(), IsOk());
  ASSERT_THAT(fill(std::string(100'000, 'x')).wait(), IsOk());
  std::string name = "prepared, and too long to be kept in place";
  const Prepared prepared = engine.prepare({{.from = constant(0.0), .to = values, .name = name}});
  name.assign(name.size(), '?');
  ASSERT_THAT(engine.post(prepared).wait(), IsOk());

  std::vector<std::string> names;
  for (const json& slice : events("cat", "transfer")) names.push_back(slice["name"]);
  EXPECT_THAT(names, ElementsAre(odd, "bad \ufffd\ufffd \ufffd\ufffd\ufffd", std::string(256, 'x'),
                                 testing::StartsWith("prepared")));
}

TEST_F(Trace, GivesFailuresAndStopsAtItsLimit) {
  UserEvent gate;
  const Event doomed = fill("doomed", {gate});
  gate.fail("no input");
  EXPECT_FALSE(doomed.wait().ok());
  for (int i = 0; i < 20; ++i) ASSERT_THAT(fill("more").wait(), IsOk());
  const std::vector<json> transfers = events("cat", "transfer");
  ASSERT_EQ(transfers.size(), 8);
  EXPECT_EQ(transfers[0]["args"]["status"], "a precondition failed: no input");
  EXPECT_EQ(transfers[1]["args"]["status"], "ok");
}

TEST(Traces, AreEmptyUnlessAskedFor) {
  Engine engine(host_options());
  int value = 0;
  ASSERT_THAT(engine.fill({.from = constant(1), .to = view(&value, row_major(1))}).wait(), IsOk());
  const json trace = json::parse(engine.trace());
  for (const json& event : trace.at("traceEvents")) EXPECT_EQ(event["ph"], "M");
}

}  // namespace
}  // namespace ferry::test
