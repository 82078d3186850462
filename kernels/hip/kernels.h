#pragma once

// The entry point of each kernel family. Each takes any task of its kind, and returns once the work
// is on the launcher's stream.

#include <span>

#include "ferry/channel/channel.h"
#include "kernels/hip/launcher.h"

namespace ferry::hip {

/// `Pairs` that store, with no boxes.
void launch_pairs(Launcher& launcher, const Task& task);
/// `Fill` that stores, with no boxes.
void launch_fill(Launcher& launcher, const Task& task);
/// `Transpose` that stores.
void launch_transpose(Launcher& launcher, const Task& task);
/// `Pairs` or `Fill` that store, over boxes.
void launch_sparse(Launcher& launcher, const Task& task);
/// `Indirect` that stores.
void launch_indirect(Launcher& launcher, const Task& task);
/// Any step that reduces.
void launch_reduction(Launcher& launcher, const Task& task);
/// Steps that may run at once, and are alike in their reduction, `shared` and `repeats`.
void launch_reductions(Launcher& launcher, std::span<const Task* const> tasks);

}  // namespace ferry::hip
