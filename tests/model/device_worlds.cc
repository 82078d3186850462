// Pinned memory and every device: a GPU's, or the emulation's.

#include <string_view>

#include "tests/model/world.h"
#include "tests/support/engines.h"

namespace ferry::model {
namespace {

std::vector<conformance::Place> places(Engine& engine) {
  std::vector all{conformance::place_in(engine, engine.pinned())};
  for (std::size_t i = 0; i < engine.device_count(); ++i) {
    all.push_back(conformance::place_in(engine, engine.device(i)));
  }
  // Work within one device has the most kernels, so it is drawn the most.
  all.insert(all.end(), 2, conformance::place_in(engine, engine.device(0)));
  return all;
}

World world() {
  const bool emulated = std::string_view(test::hip_plugin()).ends_with("emulated.so");
  return {.name = emulated ? "Emulation" : "Gpu",
          .share = emulated ? 100U : 1000U,
          .options = test::device_options(),
          .places = places,
          .expanse = [](Engine& engine) { return device_expanse(engine, engine.device(0)); },
          .user_reductions = conformance::device_combiners,
          .takes_vast_counts = !emulated};
}

INSTANTIATE_TEST_SUITE_P(, InWorld, testing::Values(world()), testing::PrintToStringParamName());

}  // namespace
}  // namespace ferry::model
