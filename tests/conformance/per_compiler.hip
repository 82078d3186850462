// What the suite needs from each way of building HIP source.

#include "ferry/device/reduction.h"
#include "tests/conformance/combiners.h"
#include "tests/support/engines.h"

namespace ferry {

const char* test::hip_plugin() { return FERRY_HIP_PLUGIN; }

std::vector<conformance::Combiner> conformance::device_combiners() {
  return user_combiners(device::reduction<Moments>("moments"),
                        device::reduction<SaturatingSum>("saturating sum"));
}

}  // namespace ferry
