#include "tests/streams/add_one.h"

namespace ferry::test {
namespace {

__global__ void add_one(const int* from, int* to, const std::uint32_t* status) {
  if (status == nullptr || *status == 0) to[threadIdx.x] = from[threadIdx.x] + 1;
}

}  // namespace

void launch_add_one(hipStream_t stream, int count, const int* from, int* to,
                    const std::uint32_t* status) {
  hipLaunchKernelGGL(add_one, 1, count, 0, stream, from, to, status);
}

}  // namespace ferry::test
