#include <fcntl.h>
#include <sys/prctl.h>

#include <csignal>
#include <nlohmann/json.hpp>
#include <set>

#include "tests/harness/program.h"

namespace ferry::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::Not;

/// Small versions of every operation, storage, kind of piece and way of making requests.
constexpr const char* kEveryKind = R"([
  {"name": "plain", "fields": [4], "extents": [5000], "src": {"offset": 1}, "dst": {"offset": 7}},
  {"name": "point", "fields": [3], "extents": []},
  {"name": "empty", "fields": [4], "extents": [5, 0]},
  {"name": "interior", "fields": [3], "extents": [30, 9, 4],
   "src": {"lo": [-1, -2, -1], "extents": [33, 12, 5]}, "dst": {"extents": [32, 9, 4]}},
  {"name": "permute", "fields": [2], "extents": [17, 5, 33, 3], "dst": {"order": [2, 0, 3, 1]}},
  {"name": "records", "fields": [8, 4, 2, 1], "extents": [700], "src": {"interleaved": true}},
  {"name": "arrays", "fields": [4], "field_repeat": 40, "extents": [9, 7],
   "dst": {"interleaved": true}},
  {"name": "runs", "fields": [8], "extents": [3000], "pieces": {"kind": "runs", "max_length": 9}},
  {"name": "tiles", "fields": [4, 4], "extents": [60, 50],
   "pieces": {"kind": "tiles", "tile": [5, 4]}},
  {"name": "no_tiles", "fields": [4], "extents": [3, 3], "pieces": {"kind": "tiles", "tile": [5, 4]}},
  {"name": "halo", "fields": [8, 8], "extents": [9, 10, 11], "requests": "per_piece",
   "pieces": {"kind": "shell", "width": 2}},
  {"name": "blocks", "fields": [8], "extents": [1000], "requests": "per_piece",
   "pieces": {"kind": "blocks", "length": 64}},
  {"name": "chain", "fields": [8], "extents": [8, 6], "dst": {"order": [1, 0]},
   "requests": "chain", "chain_length": 8},
  {"name": "fill", "op": "fill", "fields": [12, 1], "extents": [20, 20],
   "dst": {"lo": [-1, -1], "extents": [22, 22]}},
  {"name": "fill_runs", "op": "fill", "fields": [8], "extents": [999],
   "pieces": {"kind": "runs", "max_length": 5}},
  {"name": "reduce", "op": "reduce", "fields": [8, 16], "extents": [20, 30],
   "dst": {"order": [1, 0]}},
  {"name": "reduce_atomic", "op": "reduce", "fields": [8], "extents": [500], "exclusive": false},
  {"name": "gather", "op": "gather", "fields": [4, 12], "extents": [600], "index_bytes": 4,
   "target": [7, 8, 9]},
  {"name": "gather_records", "op": "gather", "fields": [4, 2], "extents": [600], "target": [7, 8],
   "src": {"lo": [-1, 0], "extents": [9, 8], "order": [1, 0], "interleaved": true},
   "pieces": {"kind": "runs", "max_length": 7}},
  {"name": "ranges", "op": "gather_ranges", "fields": [8], "extents": [900], "target": [2000],
   "max_length": 32},
  {"name": "scatter", "op": "scatter", "fields": [4], "extents": [800], "target": [800]},
  {"name": "scatter_repeated", "op": "scatter", "fields": [4, 24], "extents": [800],
   "target": [300], "indices": "repeated"},
  {"name": "scatter_add", "op": "scatter_add", "fields": [8], "extents": [800], "target": [50]},
  {"name": "scatter_add_racing", "op": "scatter_add", "fields": [8], "extents": [800],
   "target": [50], "requests": "per_piece", "pieces": {"kind": "blocks", "length": 100}}
])";

void expect_all_verified(const Outcome& run, std::size_t count) {
  ASSERT_EQ(run.status, 0) << run.err;
  const json rows = json::parse(run.out);
  EXPECT_EQ(rows.size(), count);
  for (const json& row : rows) {
    EXPECT_TRUE(row.value("verified", false)) << row;
    for (const json& peer : row.value("peers", json::array()))
      EXPECT_FALSE(peer.contains("error")) << row;
  }
}

/// The names of the rows that have a time for the peer.
std::vector<std::string> timed_by(const std::string& name, const Outcome& run) {
  std::vector<std::string> names;
  for (const json& row : json::parse(run.out)) {
    for (const json& peer : row.at("peers")) {
      if (peer.at("name") == name && peer.at("microseconds") > 0) names.push_back(row.at("name"));
    }
  }
  return names;
}

class OnRoute : public Program, public testing::WithParamInterface<const char*> {};

TEST_P(OnRoute, VerifiesAndExplainsEveryKindOfCase) {
  const std::string route = GetParam();
  if (route.find("remote") != std::string::npos && !is_built("libferry-fabric.so")) {
    GTEST_SKIP() << "no libfabric";
  }
  const std::string workload = file(kEveryKind) + " --on '" + route + "'" + emulated();
  expect_all_verified(ferry("bench --json --budget 0 --peer driver " + workload),
                      json::parse(kEveryKind).size());

  const Outcome explained = ferry("explain " + workload);
  EXPECT_EQ(explained.status, 0) << explained.out << explained.err;
  EXPECT_THAT(explained.out, HasSubstr("halo " + route + "\n  26 requests"));
}

INSTANTIATE_TEST_SUITE_P(Every, OnRoute,
                         testing::Values("host>host", "device>device", "pinned>device",
                                         "device>pinned", "pageable>device", "device>pageable",
                                         "device>device1", "device1-no-peer>device", "host>file",
                                         "file>host", "file>file", "device>file", "host>remote",
                                         "remote>host", "device>remote-device",
                                         "remote-device>host", "file>remote"));

TEST_F(Program, PrintsTheKeysOfItsContract) {
  const std::string workload = file(R"([
    {"name": "a", "fields": [4], "extents": [999], "routes": ["host>host", "pageable>device"]},
    {"name": "b", "group": "small", "fields": [8], "extents": [512], "requests": "chain",
     "chain_length": 3}])");
  const Outcome run = ferry("bench --json --budget 0.001 " + workload + emulated());
  ASSERT_EQ(run.status, 0) << run.err;
  const json rows = json::parse(run.out);
  ASSERT_EQ(rows.size(), 3U);
  for (const char* key : {"microseconds", "first_microseconds", "lower_quartile_microseconds",
                          "upper_quartile_microseconds", "commands", "ceiling_microseconds",
                          "latency_microseconds"}) {
    EXPECT_GT(rows[0].at(key).get<double>(), 0) << key;
    EXPECT_GT(rows[1].at(key).get<double>(), 0) << key;
  }
  EXPECT_EQ(rows[0].at("name"), "a");
  EXPECT_EQ(rows[0].at("bytes"), 3996);
  EXPECT_THAT(rows[0].at("machine").get<std::string>(), HasSubstr("CPUs"));
  EXPECT_EQ(rows[1].at("route"), "pageable>device");
  EXPECT_EQ(rows[1].at("peers").at(0).at("name"), "driver");
  EXPECT_EQ(rows[2].at("bytes"), 3 * 4096);
  EXPECT_TRUE(rows[2].at("ceiling_microseconds").is_null());
}

TEST_F(Program, SkipsARouteThatTheMachineLacks) {
  const std::string bench = "bench --case one_4k --route 'pinned>device'" + faulty();
  const Outcome run = ferry(bench + " --json");
  ASSERT_EQ(run.status, 0) << run.err;
  const json row = json::parse(run.out).at(0);
  EXPECT_THAT(row.at("skipped").get<std::string>(), HasSubstr("no pinned memory"));
  EXPECT_FALSE(row.contains("microseconds") || row.contains("verified"));
  EXPECT_THAT(ferry(bench).out, HasSubstr("0 verified, 0 failed, 1 skipped"));
}

TEST_F(Program, ExitsWithOneForAWrongResultOrAFailureAndGoesOn) {
  const std::string workload = file(R"([
    {"name": "wrong", "fields": [4], "extents": [99], "routes": ["device>device"]},
    {"name": "failed", "op": "fill", "fields": [4], "extents": [99], "routes": ["device>device"]},
    {"name": "right", "fields": [4], "extents": [99]}])");
  const Outcome run = ferry("bench --json --budget 0 " + workload + faulty());
  EXPECT_EQ(run.status, 1);
  const json rows = json::parse(run.out);
  EXPECT_EQ(rows.at(0).at("verified"), false);
  EXPECT_THAT(rows.at(0).value("error", ""), HasSubstr("wrong bytes in the destination"));
  EXPECT_EQ(rows.at(1).at("verified"), false);
  EXPECT_THAT(rows.at(1).value("error", ""), HasSubstr("fills are broken"));
  EXPECT_EQ(rows.at(2).at("verified"), true);

  EXPECT_THAT(ferry("bench --budget 0 " + workload + faulty()).out,
              HasSubstr("1 verified, 2 failed, 0 skipped"));
  EXPECT_EQ(ferry("rate --requests 8 --budget 0 --route 'device>device'" + faulty()).status, 1);
}

TEST_F(Program, ExitsWithTwoForBadInputBeforeAnyCaseRuns) {
  const std::string workload = file(R"([
    {"name": "fine", "fields": [4], "extents": [9]},
    {"name": "vast", "fields": [8], "extents": [1000000, 1000000, 100]},
    {"name": "large", "fields": [8], "extents": [1000000], "routes": ["device>device"]}])");
  const std::vector<std::pair<std::string, std::string>> refusals{
      {"bench " + workload, "case 'vast' is too large for host memory"},
      {"bench --case large " + workload + faulty(), "case 'large' is too large for device memory"},
      {"bench --case other " + workload, "no case 'other'"},
      {"bench --group other", "no group 'other'"},
      {"bench --route host", "FROM>TO"},
      {"bench --route 'pinned>pinned' " + workload, "has the route 'pinned>pinned'"},
      {"bench --budget -1", "--budget must be"},
      {"bench --budget nan", "--budget must be"},
      {"bench --sweep -1", "--sweep must be"},
      {"bench --sweep 1 " + workload, "excludes"},
      {"bench --count 5", "requires --sweep"},
      {"bench --max-size 1MiB", "requires --sweep or --sizes"},
      {"bench --sizes --min-size 5KiB --max-size 6KiB", "no power of 4"},
      {"bench --peer nobody", "no ferry-peer-nobody"},
      {"bench --report " + path("absent/page.html"), "cannot write"},
      {"bench --results " + workload + ' ' + workload, "would be overwritten"},
      {"bench --csv " + path("new") + " --report " + path("./new"), "would be overwritten"},
      {"bench --case fine --on 'host>file' --directory " + path("absent") + ' ' + workload,
       "--directory"},
      {"planning --directory " + quoted(scratch_), "--directory"},
      {"bench --fast", "--fast"},
      {"bench " + quoted(scratch_ / "absent"), "No such file"},
      {"bench " + quoted(scratch_), "Is a directory"},
      {"bench /dev/zero", "larger than 16.0 MiB"},
      {"explain /dev/null", "not JSON"},
      {"info --plugin " + quoted(scratch_ / "absent.so"), "absent.so"},
      {"", "bench"},
  };
  for (const auto& [arguments, message] : refusals) {
    const Outcome run = ferry(arguments);
    EXPECT_EQ(run.status, 2) << arguments;
    EXPECT_EQ(run.out, "") << arguments;
    EXPECT_THAT(run.err, testing::AllOf(HasSubstr(message), Not(HasSubstr("[1/"))));
  }
  EXPECT_EQ(ferry("explain --case vast " + workload).status, 0);
}

TEST_F(Program, KeepsNamesAsText) {
  const std::string name = "a\x1b[2J{}%s\n\xc2\x9b";
  const std::string workload = file(
      json::array({{{"name", name}, {"group", name}, {"fields", {4}}, {"extents", {9}}}}).dump());
  for (const char* verb : {"bench --budget 0 ", "explain ", "bench --case '\x1b' "}) {
    const Outcome run = ferry(verb + workload);
    EXPECT_THAT(run.out + run.err, HasSubstr("\\x1b"));
    EXPECT_EQ((run.out + run.err).find_first_of("\x1b\x9b\r"), std::string::npos) << verb;
  }
  EXPECT_EQ(json::parse(ferry("bench --json --budget 0 " + workload).out).at(0).at("name"), name);
}

TEST_F(Program, TracesTransfersUnderTheNamesOfTheirCases) {
  const std::string name = "a\"},{\\\n<b>";
  const std::string workload =
      file(json::array({{{"name", name}, {"fields", {4}}, {"extents", {9}}},
                        {{"name", "links"},
                         {"fields", {4}},
                         {"extents", {9}},
                         {"requests", "chain"},
                         {"chain_length", 3}}})
               .dump());
  ASSERT_EQ(ferry("bench --trace " + path("trace.json") + ' ' + workload).status, 0);
  std::set<std::string> names;
  const json trace = json::parse(read("trace.json"));
  for (const json& event : trace.at("traceEvents")) names.insert(event.value("name", ""));
  EXPECT_THAT(names, testing::IsSupersetOf({name, std::string("links")}));
}

TEST_F(Program, RewritesItsProgressLineOnlyOnATerminal) {
  const std::string bench = "bench --budget 0 --case one_4k --route 'host>host'";
  EXPECT_THAT(ferry(bench).err, testing::StartsWith("[1/1] one_4k host>host: "));

  const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
  if (terminal < 0 || unlockpt(terminal) != 0) GTEST_SKIP() << "no pseudo-terminals";
  EXPECT_EQ(ferry(bench + " 2>" + ptsname(terminal)).status, 0);
  std::string shown;
  for (char letter = 0; ::read(terminal, &letter, 1) == 1;) shown += letter;
  close(terminal);
  EXPECT_EQ(shown, "\r\x1b[K[1/1] one_4k host>host\r\x1b[K");
}

TEST_F(Program, SweepsAndSavesWhatItDrew) {
  const std::string saved = quoted(scratch_ / "sweep.json");
  const std::string sweep = "bench --sweep 7 --count 40 --max-size 32KiB --budget 0" + emulated();
  expect_all_verified(ferry(sweep + " --json --save " + saved), 80);
  EXPECT_EQ(ferry("explain " + saved).status, 0);
  EXPECT_THAT(ferry(sweep + " --route 'host>host'").out, HasSubstr("worst cases"));
}

TEST_F(Program, SweepsSizesBesideTheDriver) {
  const Outcome run = ferry("bench --sizes --max-size 4KiB --json --budget 0" + emulated());
  expect_all_verified(run, 2 * 3 * 8);
  EXPECT_EQ(timed_by("driver", run).size(), 2 * 3 * 7);
  EXPECT_THAT(run.out, HasSubstr(R"("name":"3-D_4KiB","route":"device>device1-no-peer")"));
}

TEST_F(Program, TimesFilesColdAndDurableAndLeavesNone) {
  fs::create_directory(scratch_ / "files");
  const Outcome run = ferry(
      "bench --json --budget 0 --cold --durable --case interior --on 'file>file' --directory " +
      path("files") + ' ' + file(kEveryKind));
  expect_all_verified(run, 1);
  const json row = json::parse(run.out).at(0);
  EXPECT_EQ(row.at("conditions"), "cold cache, flushed");
  EXPECT_GT(row.at("ceiling_microseconds").get<double>(), 0);
  EXPECT_TRUE(fs::is_empty(scratch_ / "files"));
}

TEST_F(Program, NeverLeavesItsSecondProcessBehind) {
  if (!is_built("libferry-fabric.so")) GTEST_SKIP() << "no libfabric";
  // Orphans now become children of this process, which can then wait for them.
  ASSERT_EQ(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
  const std::string bench = "bench --json --on 'host>remote' " + file(kEveryKind);
  expect_all_verified(ferry(bench + " --case permute --budget 0 --provider shm"), 1);
  EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1);

  // The first row starts once the second process is serving.
  FILE* output =
      popen(("echo $$; exec " + built("ferry") + ' ' + bench + " --budget 60 2>&1").c_str(), "r");
  pid_t id = 0;
  int row = 0;
  ASSERT_EQ(std::fscanf(output, "%d [%d/", &id, &row), 2);
  kill(id, SIGKILL);
  pclose(output);
  EXPECT_GT(wait(nullptr), 0);
  EXPECT_EQ(wait(nullptr), -1);
  prctl(PR_SET_CHILD_SUBREAPER, 0);
}

TEST_F(Program, TimesAndVerifiesTheBaselinesOfTheHost) {
  if (!is_built("ferry-peer-loops")) GTEST_SKIP() << "no OpenMP";
  const std::string bench = "bench --budget 0 --peer loops " + file(kEveryKind);
  const Outcome run = ferry(bench + " --json");
  expect_all_verified(run, json::parse(kEveryKind).size());
  EXPECT_THAT(
      timed_by("loops", run),
      testing::IsSupersetOf({"point", "interior", "permute", "records", "tiles", "halo", "fill",
                             "reduce", "gather", "ranges", "scatter_repeated", "scatter_add"}));
  EXPECT_THAT(ferry(bench + " --case plain").out, HasSubstr("all, over loops"));
}

TEST_F(Program, TimesAndVerifiesMpi) {
  if (!is_built("ferry-peer-mpi") || !is_built("libferry-fabric.so")) {
    GTEST_SKIP() << "no Open MPI, or no libfabric";
  }
  // Open MPI's own switch, for CI in a container.
  const std::string program =
      (geteuid() == 0 ? "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 " : "") +
      built("ferry");
  const std::string bench = "bench --json --budget 0 --peer mpi " + file(kEveryKind);
  EXPECT_THAT(
      timed_by("mpi",
               run(program, bench + " --on 'host>remote' --case permute --case tiles --case fill")),
      testing::ElementsAre("permute", "tiles"));
  EXPECT_THAT(
      timed_by("mpi", run(program, bench + " --on 'remote>host' --provider shm --case halo")),
      testing::ElementsAre("halo"));
}

TEST_F(Program, ReportsABaselineThatDiesAndGoesOnToANoisyOne) {
  fs::copy_file(folder() / "ferry", scratch_ / "ferry");
  file("#!/bin/sh\nkill -KILL $$\n", "ferry-peer-doomed");
  file("#!/bin/sh\necho hello\necho failed: no luck\n", "ferry-peer-noisy");
  for (const char* name : {"ferry-peer-doomed", "ferry-peer-noisy"}) {
    fs::permissions(scratch_ / name, fs::perms::owner_all);
  }
  const Outcome outcome = run("LD_LIBRARY_PATH=" + quoted(folder()) + ' ' + path("ferry"),
                              "bench --budget 0 --peers --case one_4k --route 'host>host'");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out,
              HasSubstr("doomed has no time for one_4k on host>host: ended by signal 9"));
  EXPECT_THAT(outcome.out, HasSubstr("noisy has no time for one_4k on host>host: no luck"));
}

TEST_F(Program, MeasuresUrgentCopiesAndRequestRates) {
  const Outcome urgent = ferry("urgent --json --bulk 1MiB --budget 0" + emulated());
  expect_all_verified(urgent, 6);
  EXPECT_GE(json::parse(urgent.out).at(0).at("samples"), 2);

  const Outcome planning = ferry("planning --json --budget 0");
  expect_all_verified(planning, 4);
  EXPECT_GT(json::parse(planning.out).at(3).at("box_nanoseconds"), 0);
  const Outcome rate = ferry("rate --json --requests 21 --budget 0" + emulated());
  expect_all_verified(rate, 24);
  EXPECT_EQ(json::parse(rate.out).at(3).at("threads"), 8);
  EXPECT_THAT(ferry("rate --requests 21 --budget 0 --route 'host>host'").out,
              HasSubstr("requests a second"));
}

TEST_F(Program, DescribesTheMachineAndNeverCallsTheEmulationAGpu) {
  const Outcome run = ferry("info" + emulated());
  EXPECT_EQ(run.status, 0) << run.err;
  for (const char* part :
       {"Memories", "staged through pinned", "Channels", "pinned>device0", "device0>device1"}) {
    EXPECT_THAT(run.out, HasSubstr(part));
  }
  EXPECT_THAT(run.out, testing::ContainsRegex("host>device0 +host by [a-z ]+, then hip0 by"));
  EXPECT_THAT(run.out + ferry("bench --budget 0 --case one_4k" + emulated()).out,
              Not(HasSubstr("GPU")));
}

}  // namespace
}  // namespace ferry::test
