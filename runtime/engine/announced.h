#pragma once

#include <functional>

#include "runtime/engine/core.h"

namespace ferry::runtime {

/// Whether a transfer names no data, which it may do if it has an `arrival`.
bool only_announces(const Transfer& transfer);

/// The event of a transfer with an `arrival`: it stands for the one that `submit` gives, but
/// completes only once that has been announced. A refusal is announced too, or the receiver would
/// wait for ever.
Event announced(Core& core, const Arrival& arrival, const std::function<Event()>& submit);

/// `Core::guarded`, and `announced` if there is an `arrival`.
template <class Submit>
Event guarded_and_announced(Core& core, const Arrival* arrival, Submit submit) {
  // A function that holds only a reference allocates nothing.
  return arrival == nullptr ? core.guarded(submit) : announced(core, *arrival, std::ref(submit));
}

}  // namespace ferry::runtime
