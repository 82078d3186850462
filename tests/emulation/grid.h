#pragma once

#include <hip/hip_runtime.h>

#include <cstddef>

namespace ferry::emulation {

inline constexpr std::size_t kMaxSharedBytes = std::size_t{48} << 10;
inline constexpr std::size_t kMaxBlockThreads = 1024;

/// Runs a kernel to its end. Only one thread of the process may ever call it.
void run_grid(const Launch& launch, int wave_width, bool backwards);

/// Ends the test, for a fault that a device would not survive or would hide.
[[noreturn]] void die(const char* reason);

}  // namespace ferry::emulation
