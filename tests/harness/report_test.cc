#include "tests/harness/program.h"

namespace ferry::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

/// Made-up figures in the format of release 0.1, which every later one must read. Never change it.
constexpr const char* kSaved = "'" FERRY_TEST_DATA "/results_0_1.json'";

/// Has markup, a formula and control characters in every text that a report shows.
constexpr const char* kAwkward = R"([
  {"name": "</title><img src=a>\"&amp;", "route": "<u>a>b</svg>", "group": "=1+<b>\u0001",
   "microseconds": 2, "bytes": 8, "ceiling_microseconds": 1, "verified": true,
   "peers": [{"name": "@<b>\"", "microseconds": 3}, {"name": "p", "error": "<b>"}],
   "machine": " +<b>", "device": "-<b>]]>", "conditions": "\t<b>\uffff"},
  {"name": "a,\"b\"\r\n=c", "route": "<u>a>b</svg>", "microseconds": 2, "bytes": 800, "verified": true,
   "machine": " +<b>", "device": "-<b>]]>", "conditions": "\t<b>\uffff"},
  {"name": "<b>", "route": "r", "bytes": 1, "verified": false, "error": "<b>"},
  {"name": "s", "route": "<b>", "skipped": "<b>"}])";

/// Replaces the page by what the browser has made of it, and of the chart.
constexpr const char* kProbe = R"(<script>
  const all = (selector) => [...document.querySelectorAll(selector)];
  const texts = (selector) => all(selector).map((node) => node.textContent).join('|');
  const width = (node) => node.getBoundingClientRect().width;
  const bars = all('#route0 .track')[0];
  const ceiling = bars.querySelector('u').getBoundingClientRect().left - bars.getBoundingClientRect().left;
  const chart = new DOMParser().parseFromString(texts('#chart'), 'image/svg+xml');
  document.documentElement.textContent = [
    'tiles ' + texts('.tiles b'),
    'headings ' + texts('h2'),
    'matrix ' + texts('.matrix b'),
    'row ' + texts('#route0 .cases tbody tr:nth-child(2) td'),
    'bars ' + [...bars.querySelectorAll('i')].map((bar) => (width(bar) / ceiling).toFixed(2)),
    'dots ' + all('#route0 .plot .dot').filter(width).length,
    'rings ' + all('#route0 .plot .ring').filter(width).length,
    'lists ' + texts('li'),
    'machine ' + texts('#machine dd'),
    'names ' + texts('.cases td:first-child'),
    'intruders ' + all('img, u:not(.track u), b:not(.tiles b, .matrix b)').length,
    'scripts ' + all('script').length,
    'links ' + all('[src], [href]:not([href^="#"])').length,
    'overflow ' + (document.documentElement.scrollWidth > innerWidth),
    'chart errors ' + chart.querySelectorAll('parsererror, b, u').length,
    'chart ' + [...chart.querySelectorAll('text')].map((node) => node.textContent).join('|'),
  ].join('\n');
</script>)";

using Reports = Program;

TEST_F(Reports, ShowSavedResultsAndSaveThemUnchanged) {
  const Outcome run = ferry(std::string("report ") + kSaved + " --results " + path("again.json"));
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.out,
              ContainsRegex("wide +ok +100 +250 +40.0 +1 +50.0 +50% +200 +2.00x +800 +8.00x"));
  EXPECT_THAT(run.out, ContainsRegex("all +2 +4.00x +2.00x +2.00x"));
  EXPECT_THAT(run.out, HasSubstr("3 verified, 1 failed, 1 skipped"));
  EXPECT_EQ(read("again.json"), read(FERRY_TEST_DATA "/results_0_1.json"));
}

TEST_F(Reports, ComeOutTheSameFromARunAndFromItsSavedResults) {
  const Outcome run =
      ferry("bench --sizes --max-size 4KiB --budget 0 --route 'host>host' --results " +
            path("saved.json") + " --csv " + path("live.csv") + " --report " + path("page.html"));
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_EQ(ferry("report " + path("saved.json") + " --csv " + path("saved.csv")).status, 0);
  EXPECT_EQ(read("live.csv"), read("saved.csv"));
  EXPECT_THAT(read("page.html"), AllOf(HasSubstr("3-D_4KiB"), HasSubstr("<polyline")));
}

TEST_F(Reports, RefuseBadResultsWithTheCause) {
  const std::string start = R"([{"name": "c", "route": "r", "bytes": 1, "verified": true)";
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"case  us", "is not JSON"},
           {R"([{"name": "c", "fields": [4], "extents": [1]}])", "row 1 lacks the key 'route'"},
           {start + "}]", "has no 'microseconds'"},
           {start + R"(, "microseconds": 0}])", "'microseconds' must be a number from"},
           {start + R"(, "microseconds": "1,5"}])", R"(but is "1,5")"}}) {
    const Outcome run = ferry("report " + file(text));
    EXPECT_EQ(run.status, 2) << text;
    EXPECT_THAT(run.err, HasSubstr(message));
  }
  EXPECT_EQ(ferry("report " + file(start + R"(, "microseconds": 1, "a_later_key": {}}])")).status,
            0);
}

TEST_F(Reports, KeepTextAsTextInCsv) {
  ASSERT_EQ(ferry("report " + file(kAwkward) + " --csv " + path("out.csv")).status, 0);
  const std::string csv = read("out.csv");
  EXPECT_EQ(std::count(csv.begin(), csv.end(), '\n'), 5);
  for (const char* cell :
       {R"(,"'=1+<b>\x01",)", R"(,"' +<b>",)", R"(,"'-<b>]]>",)", R"(,"\t<b>)",
        R"(,"'@<b>""_microseconds",)", R"("a,""b""\r\n=c",,)", ",verified,8,2.000,"}) {
    EXPECT_THAT(csv, HasSubstr(cell));
  }
}

TEST_F(Reports, ShowTheirFiguresInABrowser) {
  if (run("command -v chromium", "").status != 0) GTEST_SKIP() << "no chromium on the path";
  ASSERT_EQ(ferry(std::string("report ") + kSaved + ' ' + file(kAwkward) + " --report " +
                  path("page.html") + " --chart " + path("chart.svg"))
                .status,
            0);
  file(read("page.html") + R"(<script id="chart" type="text/plain">)" + read("chart.svg") +
           "</script>" + kProbe,
       "probed.html");
  const Outcome browser = run(
      "chromium",
      std::string(geteuid() == 0 ? "--no-sandbox " : "") +
          "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
          "--disable-component-update --disable-sync --host-resolver-rules='MAP * ~NOTFOUND' "
          "--window-size=1100,800 --user-data-dir=" +
          path("profile") + " --dump-dom " + path("probed.html"));
  ASSERT_EQ(browser.status, 0) << browser.err;
  for (const char* fact :
       {"tiles 5 of 7|50%|2.88×\n", "headings Failures|Memory to memory|host → host|host → file|",
        "matrix 0.40|40.0|2.00\n", "row wide||3.8 MiB|40.0|100 µs|250 µs|50%|2.00×\n",
        "bars 0.50,0.25,0.06\n", "dots 4\n", "rings 4\n", "narrow on host → file: the disk is full",
        "device → device, 1 skipped", "realm has no time for narrow", "machine Imagined CPU",
        R"(|&lt;/title&gt;&lt;img src=a&gt;"&amp;amp;|a,"b"\r\n=c|)", "intruders 0\n",
        "scripts 2\n", "links 0\n", "overflow false\n", "chart errors 0\n",
        "|strided|8.00×|50%|all|4.00×|50%|"}) {
    EXPECT_THAT(browser.out, HasSubstr(fact));
  }
}

/// The results of one case, whose quartiles lie `spread` either side of `time`.
std::string timed(int time, int spread, int ceiling = 10, int repeats = 9) {
  using std::to_string;
  return R"([{"name": "c", "route": "r", "bytes": 8, "verified": true, "microseconds": )" +
         to_string(time) + R"(, "lower_quartile_microseconds": )" + to_string(time - spread) +
         R"(, "upper_quartile_microseconds": )" + to_string(time + spread) +
         R"(, "ceiling_microseconds": )" + to_string(ceiling) + R"(, "repeats": )" +
         to_string(repeats) + "}]";
}

TEST_F(Reports, TellChangeFromNoise) {
  struct Expected {
    std::string after;
    std::string verdict;
    int status;
  };
  const std::string compare = "compare " + file(timed(100, 1), "old.json") + ' ';
  for (const Expected& expected : std::vector<Expected>{
           {timed(104, 1), "1 within noise", 0},
           {timed(120, 1), "1 SLOWER", 1},
           {timed(120, 30), "1 within noise", 0},
           {timed(80, 1), "1 faster", 0},
           {timed(150, 1, 15), "1 moved with the ceiling", 0},
           {timed(300, 1, 15), "1 SLOWER", 1},
           {timed(150, 0, 10, 1), "1 too few repeats", 0},
           {R"([{"name": "c", "route": "r", "bytes": 8, "verified": false}])", "1 FAILS NOW", 1},
           {"[]", "no case ran in both", 2}}) {
    const Outcome run = ferry(compare + file(expected.after));
    EXPECT_THAT(run.out + run.err, HasSubstr(expected.verdict)) << expected.after;
    EXPECT_EQ(run.status, expected.status) << expected.after;
  }
  EXPECT_THAT(ferry(compare + file(timed(120, 1)) + " --margin 25").out,
              AllOf(HasSubstr("+20.0%"), Not(HasSubstr("SLOWER"))));
}

}  // namespace
}  // namespace ferry::test
