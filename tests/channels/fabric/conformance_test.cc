// Seeded random transfers of every kind, to, from and between the regions of other processes.

#include <gmock/gmock.h>

#include "tests/channels/fabric/peer.h"
#include "tests/conformance/suite.h"
#include "tests/support/engines.h"

namespace ferry::conformance {
namespace {

struct Setting {
  const char* name;
  const char* provider;
  bool near_device = false;
  bool far_device = false;
};

void PrintTo(const Setting& setting, std::ostream* out) { *out << setting.name; }

class NetworkConformance : public testing::TestWithParam<Setting> {
 protected:
  void SetUp() override {
    const Setting& setting = GetParam();
    const bool any_device = setting.near_device || setting.far_device;
    options_ = test::network_options(setting.provider);
    if (any_device) options_.plugins = std::vector<std::string>{FERRY_HIP_PLUGIN};
    engine_ = test::try_engine(options_);
    if (!engine_) GTEST_SKIP() << "no GPU";
    near_ = setting.near_device ? place_in(*engine_, engine_->device(0)) : host_place();
    cases_ = any_device ? 64 : 320;
  }

  Place far() const {
    return test::remote_place(*engine_, std::make_shared<test::Peer>(options_),
                              GetParam().far_device);
  }

  void run(const std::vector<Place>& from, const std::vector<Place>& to, std::uint64_t seed) {
    for (const bool dense : {false, true}) {
      Scope scope{from, to, dense};
      if (GetParam().near_device || GetParam().far_device) scope.user_reductions.clear();
      const Seeds seeds{seed, dense ? cases_ / 8 : cases_};
      EXPECT_THAT(run_cases(*engine_, scope, seeds.or_environment()), testing::IsEmpty());
    }
  }

  EngineOptions options_;
  std::unique_ptr<Engine> engine_;
  Place near_;
  std::uint64_t cases_ = 0;
};

TEST_P(NetworkConformance, PutsAndGets) {
  const Place there = far();
  run({there}, {near_}, 2'000'000);
  run({near_}, {there}, 1'000'000);
  run({there}, {there}, 3'000'000);
}

TEST_P(NetworkConformance, ArraysSpreadOverTwoPeersWithLittleRoom) {
  options_.staging_bytes = 256 << 10;
  options_.network->message_bytes = 3 << 20;
  engine_ = test::try_engine(options_);
  const std::vector places{GetParam().near_device ? place_in(*engine_, engine_->device(0)) : near_,
                           far(), far()};
  run(places, places, 4'000'000);
}

INSTANTIATE_TEST_SUITE_P(, NetworkConformance,
                         testing::Values(Setting{"Tcp", "tcp"}, Setting{"Shm", "shm"},
                                         Setting{"TcpDevices", "tcp", true, true},
                                         Setting{"ShmDevices", "shm", true, true},
                                         Setting{"TcpFarDevice", "tcp", false, true},
                                         Setting{"ShmNearDevice", "shm", true, false}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace ferry::conformance
