#pragma once

#include <memory>
#include <vector>

#include "ferry/event.h"
#include "ferry/view.h"

namespace ferry {

namespace runtime {
struct PreparedGroup;
}

/// Transfers that were checked and planned once, by `Engine::prepare`. Immutable, cheap to copy.
class Prepared {
 private:
  friend class Engine;

  std::shared_ptr<const runtime::PreparedGroup> group_;
};

/// Puts one array in the place of another that has the same layout and memory. It applies to every
/// view that was derived from `prepared`: slices, fields, indices.
struct Rebase {
  View prepared{};
  View now{};
};

struct Post {
  /// All apply at once, so two arrays can swap.
  std::vector<Rebase> rebase{};
  Events after{};
};

}  // namespace ferry
