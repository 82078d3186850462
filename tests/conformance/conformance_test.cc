// Seeded random transfers of every kind, between every pair of memories, against a plain reference.
// FERRY_CASES sets how many each test runs, and FERRY_SEED the first seed.

#include <gtest/gtest.h>

#include "tests/conformance/suite.h"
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

    Scope scope{.dense = dense, .user_reductions = device_combiners()};
    for (const MemoryInfo& info : engine->memories()) {
      const auto add = [&](const Names& names, std::vector<Place>& places) {
        if (std::ranges::count(names, info.name) == 0) return;
        places.push_back(place_in(*engine, info.memory));
      };
      add(route.from, scope.from);
      add(route.to, scope.to);
    }
    if (scope.from.empty() || scope.to.empty()) GTEST_SKIP() << "the machine lacks a memory";

    const Seeds seeds{std::hash<std::string>()(route.name) % 1000 * 1000000, cases};
    for (const std::string& wrong : run_cases(*engine, scope, seeds.or_environment())) {
      ADD_FAILURE() << wrong;
    }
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
