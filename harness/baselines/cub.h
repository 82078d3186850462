#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace ferry::harness {

struct CopyList {
  std::vector<const void*> from{};
  std::vector<void*> to{};
  std::vector<unsigned> sizes{};
};

/// Puts the list on the first device. The result copies its runs with CUB, and waits for that.
std::function<void()> prepare_batched_copy(const CopyList& list);

}  // namespace ferry::harness
