#pragma once

#include <array>
#include <cstddef>
#include <cstring>

#include "kernels/host/shapes.h"

namespace ferry::host {

/// The unfinished last line of a streamed run. It is held back so that, if the next run starts
/// where this one ended, the line can still be streamed whole. The owner must `close` it.
struct Seam {
  Seam() noexcept {}  // NOLINT(modernize-use-equals-default): would zero `last` in a vector

  /// One past the run, or null if nothing is held.
  std::byte* end = nullptr;
  /// The run's last bytes.
  std::array<std::byte, kLine> last;

  void close() {
    if (end == nullptr) return;
    const std::int64_t held = past_line(end);
    std::memcpy(end - held, last.data() + kLine - held, held);
    end = nullptr;
  }
};

}  // namespace ferry::host
