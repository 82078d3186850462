#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/host/conveyor.h"

namespace ferry::host {

/// Moves `count` packed groups of two to four elements to or from as many planes, `plane_stride`
/// bytes apart: the channels of an image, say. It does at full vector width what a `Shuffle` does
/// 16 bytes at a time.
struct Weaver {
  void (*kernel)(std::byte* to, const std::byte* from, std::int64_t plane_stride,
                 std::int64_t count, Conveyor& conveyor) = nullptr;
  std::int64_t least_count = 0;
};

/// Each has no kernel unless the element is 1, 2, 4 or 8 bytes.
Weaver splitter_for(std::int64_t element, std::int64_t planes);
Weaver merger_for(std::int64_t element, std::int64_t planes);

}  // namespace ferry::host
