#pragma once

// A bitmap of the destination, for many small boxes that lie close together. A thread then owns
// aligned words of the destination, and has no box to search for.

#include <cstdint>
#include <optional>

#include "kernels/hip/launcher.h"
#include "kernels/hip/walk/job.h"

namespace ferry::hip::walk {

/// Bits come in cells of 32. The first cell is clear, and so are at least two at the end.
inline constexpr std::int64_t kStencilMargin = 32;

struct Stencil {
  const std::uint32_t* cells = nullptr;  ///< On the device; a bit for each grain.
  std::int64_t low = 0;    ///< The offset in the destination of the grain of bit `kStencilMargin`.
  std::int64_t bytes = 0;  ///< From there to the end of the last grain.
  std::int64_t rows = 0;
};

/// The stencil of a job's points, if one pays. Their rows are contiguous in the destination, which
/// is addressed by coordinates. It is made once, and kept while the list lives.
std::optional<Stencil> stencil_of(Launcher& launcher, const Job& job, int grain);

}  // namespace ferry::hip::walk
