#include "kernels/hip/signal.h"

namespace ferry::hip {
namespace {

__global__ void raise_flag(volatile std::uint64_t* flag, std::uint64_t value) { *flag = value; }

}  // namespace

void launch_signal(hipStream_t stream, std::uint64_t* flag, std::uint64_t value) {
  hipLaunchKernelGGL(raise_flag, 1, 1, 0, stream, flag, value);
}

}  // namespace ferry::hip
