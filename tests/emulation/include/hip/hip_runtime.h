#pragma once

// The part of HIP that Ferry uses, emulated in plain C++ so that tests can run the real channel
// and kernels. See `tests/emulation/control.h`.

#include <cstddef>
#include <functional>
#include <tuple>
#include <type_traits>
#include <utility>

#include "hip/device_functions.h"
#include "hip/hip_runtime_api.h"

#define FERRY_HIP_EMULATED
// Saves each thread a copy of up to 4 KiB.
#define FERRY_GRID_CONSTANT(...) const __VA_ARGS__&

namespace ferry::emulation {

struct Launch {
  dim3 grid;
  dim3 block;
  std::size_t shared_bytes = 0;
  std::size_t parameter_bytes = 0;
  std::function<void()> thread;
};

[[gnu::visibility("default")]] void enqueue(hipStream_t stream, Launch launch);

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), dim3 grid, dim3 block, std::size_t shared_bytes,
            hipStream_t stream, Arguments&&... arguments) {
  static_assert((std::is_trivially_copyable_v<std::decay_t<Parameters>> && ...));
  using Values = std::tuple<std::decay_t<Parameters>...>;
  enqueue(stream, {grid, block, shared_bytes, sizeof(Values),
                   [kernel, values = Values(std::forward<Arguments>(arguments)...)] {
                     std::apply(kernel, values);
                   }});
}

}  // namespace ferry::emulation

#define hipLaunchKernelGGL(kernel, ...) ::ferry::emulation::launch((kernel), __VA_ARGS__)
