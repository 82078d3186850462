#include "kernels/hip/gate.h"

namespace ferry::hip {
namespace {

__global__ void pass_gate(volatile std::uint64_t* gate, std::uint32_t* status) {
  if (status != nullptr) *status = static_cast<std::uint32_t>(*gate - kGateOpen);
  *gate = kGatePassed;
}

}  // namespace

void launch_pass(hipStream_t stream, std::uint64_t* gate, std::uint32_t* status) {
  hipLaunchKernelGGL(pass_gate, 1, 1, 0, stream, gate, status);
}

}  // namespace ferry::hip
