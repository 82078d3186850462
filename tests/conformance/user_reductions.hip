#include "ferry/device/reduction.h"
#include "tests/conformance/combiners.h"

namespace ferry::conformance {

Reduction moments() { return device::reduction<Moments>("moments"); }
Reduction saturating_sum() { return device::reduction<SaturatingSum>("saturating sum"); }

}  // namespace ferry::conformance
