#pragma once

#include <memory>
#include <vector>

#include "ferry/transfer.h"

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
/// view that lies within the span of `prepared`, such as its slices and fields. A view that reaches
/// partly into that span is refused.
struct Rebase {
  View prepared{};
  View now{};
};

/// What may differ from one `Engine::post` of the same transfers to the next.
struct Post {
  /// All apply at once, so two arrays can swap.
  std::vector<Rebase> rebase{};
  /// As in a `Transfer`, and for them all.
  Events after{};
  /// As in a `Transfer`, and told once for them all.
  std::shared_ptr<const Arrival> arrival{};
};

}  // namespace ferry
