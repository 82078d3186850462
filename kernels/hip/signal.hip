#include "kernels/hip/signal.h"

namespace ferry::hip {
namespace {

__global__ void report_and_raise(const Signal signal, BadCounter* counter, BadCounter* report) {
  if (report != nullptr) *report = *counter;
  *counter = {0, ~0ULL};
  raise(signal);
}

}  // namespace

void launch_report(hipStream_t stream, const Signal& signal, BadCounter* counter,
                   BadCounter* report) {
  hipLaunchKernelGGL(report_and_raise, 1, 1, 0, stream, signal, counter, report);
}

}  // namespace ferry::hip
