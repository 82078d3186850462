// Seeded random transfers of every kind, between every pair of memories, against a plain reference.
// FERRY_CASES sets how many each test runs, and FERRY_SEED the first seed.

#include <gtest/gtest.h>

#include <cstdlib>
#include <deque>

#include "tests/conformance/case.h"
#include "tests/support/engines.h"

namespace ferry::conformance {
namespace {

/// Memories by name. With several, each allocation lies in any of them.
using Names = std::vector<std::string>;

struct Route {
  std::string name;
  Names from;
  Names to;
  std::uint64_t cases;
  bool tiny_staging = false;
  bool peer_access = true;

  friend std::ostream& operator<<(std::ostream& out, const Route& route) {
    return out << route.name;
  }
};

std::uint64_t setting(const char* name, std::uint64_t otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::stoull(value) : otherwise;
}

class Conformance : public testing::TestWithParam<Route> {
 protected:
  static void run(bool dense, std::uint64_t cases) {
    const Route& route = GetParam();
    const bool host_only = route.from == Names{"host"} && route.to == route.from;
    EngineOptions options = host_only ? test::host_options() : test::device_options();
    if (route.tiny_staging) options.staging_bytes = 4096;
    options.peer_access = route.peer_access;
    const std::unique_ptr<Engine> engine = test::try_engine(options);
    if (!engine) GTEST_SKIP() << "no GPU";

    Scope scope{.from = {}, .to = {}, .dense = dense};
    for (const MemoryInfo& info : engine->memories()) {
      if (std::ranges::count(route.from, info.name) != 0) scope.from.push_back(info.memory);
      if (std::ranges::count(route.to, info.name) != 0) scope.to.push_back(info.memory);
    }
    if (scope.from.empty() || scope.to.empty()) GTEST_SKIP() << "the machine lacks a memory";

    std::uint64_t seed =
        setting("FERRY_SEED", std::hash<std::string>()(route.name) % 1000 * 1000000);
    const std::uint64_t end = seed + setting("FERRY_CASES", cases);
    for (int failures = 0; seed < end && failures < 5;)
      failures += run_group(*engine, scope, seed, end);
  }

 private:
  /// Several cases are in flight together: independent, behind one gate, or in a chain.
  static int run_group(Engine& engine, const Scope& scope, std::uint64_t& seed, std::uint64_t end) {
    const std::uint64_t style = seed / 8 % 3;
    std::deque<Case> cases;
    while (cases.size() < 8 && seed < end) cases.emplace_back(engine, scope, seed++);
    UserEvent gate;
    std::vector<Event> events;
    Events after;
    if (style == 1) after = {gate};
    for (Case& drawn : cases) {
      events.push_back(drawn.submit(after));
      if (style == 2 && !drawn.may_fail()) after = {events.back()};
    }
    gate.trigger();
    int failures = 0;
    for (std::size_t i = 0; i < cases.size(); ++i) {
      const std::string wrong = cases[i].check(events[i].wait());
      if (wrong.empty()) continue;
      ADD_FAILURE() << wrong;
      ++failures;
    }
    return failures;
  }
};

TEST_P(Conformance, EveryFeature) { run(false, GetParam().cases); }
TEST_P(Conformance, LargerDenseLayouts) { run(true, GetParam().cases / 8); }

const Names kEverywhere{"host", "pinned", "device0", "device1"};

INSTANTIATE_TEST_SUITE_P(
    , Conformance,
    testing::Values(Route{"Host", {"host"}, {"host"}, 4000},
                    Route{"Device", {"device0"}, {"device0"}, 800},
                    Route{"SecondDevice", {"device1"}, {"device1"}, 400},
                    Route{"HostToPinned", {"host"}, {"pinned"}, 80},
                    Route{"PinnedToHost", {"pinned"}, {"host", "pinned"}, 80},
                    Route{"HostToDevice", {"host"}, {"device0"}, 160},
                    Route{"DeviceToHost", {"device0"}, {"host"}, 160},
                    Route{"PinnedToDevice", {"pinned"}, {"device0"}, 160},
                    Route{"DeviceToPinned", {"device0"}, {"pinned"}, 160},
                    Route{"Peers", {"device0"}, {"device1"}, 160},
                    Route{"PeersThroughHost", {"device1"}, {"device0"}, 160, false, false},
                    Route{"Anywhere", kEverywhere, kEverywhere, 240},
                    Route{"AnywhereWithTinyStaging", kEverywhere, kEverywhere, 160, true, false}),
    testing::PrintToStringParamName());

}  // namespace
}  // namespace ferry::conformance
