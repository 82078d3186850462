#pragma once

#include <cstddef>

#include "kernels/host/rows.h"

namespace ferry::host {

/// Finds where the points of an indirect step lie, for channels that move the bytes by other means.
/// It reads only the indices, which are in host memory.
class PointLocator {
 public:
  PointLocator(const Indirect& step, const Task& task);

  /// Writes the address of the nest on each side for each of these points, or null where the index
  /// is bad, and adds such points to `bad`. Ranges are best asked for in rising order.
  void locate(Range points, std::byte** from, std::byte** to, BadPoints& bad);

 private:
  RowWalker rows_;
  Locator source_;
  Locator destination_;
};

}  // namespace ferry::host
