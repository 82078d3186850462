#pragma once

#include <cstddef>
#include <string_view>

namespace ferry {

/// An extension of a GPU's memory: the vendor driver's own contiguous calls, which bypass the
/// planner, the scheduler and the kernels. They serve as a yardstick and as an independent check.
/// Each blocks until the bytes have moved, and throws `Error` on failure.
class Driver {
 public:
  static constexpr std::string_view kName = "driver";

  virtual ~Driver() = default;
  /// Each address is in this GPU's memory or in the host's.
  virtual void copy(void* to, const void* from, std::size_t size) = 0;
  virtual void fill(void* to, std::byte value, std::size_t size) = 0;
};

}  // namespace ferry
