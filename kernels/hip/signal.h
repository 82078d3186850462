#pragma once

// How a stream tells the host that it has got somewhere: through a word of pinned memory, which the
// host sees sooner than it would an event.

#include <cstdint>

#include "ferry/device/hip.h"
#include "kernels/hip/launcher.h"

namespace ferry::hip {

/// Asks a kernel of one block to store `value` at `flag` once all of its writes are visible
/// everywhere.
struct Signal {
  std::uint64_t* flag = nullptr;  ///< In pinned memory. Null for no signal.
  std::uint64_t value = 0;
};

/// Copies `counter` to `report`, which is in pinned memory or null, and starts it afresh.
void launch_report(hipStream_t stream, const Signal& signal, BadCounter* counter,
                   BadCounter* report);

#if defined(__NVCC__) || defined(__HIP__) || defined(FERRY_HIP_EMULATED)
/// Every thread of the block calls this last.
__device__ __forceinline__ void raise(const Signal& signal) {
  if (signal.flag == nullptr) return;
  __syncthreads();
  if (threadIdx.x != 0) return;
  __threadfence_system();
  *static_cast<volatile std::uint64_t*>(signal.flag) = signal.value;
}
#endif

}  // namespace ferry::hip
