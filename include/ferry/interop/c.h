#pragma once

// For programs in both languages: C++ lends C what only it can make, such as a view of a DLPack
// tensor, a reduction for GPUs or a stream's event. Calls throw `Error` for a null handle.

#include "ferry/c/ferry.h"
#include "ferry/ferry.h"

namespace ferry::c {

Engine& engine_of(FerryEngine* engine);
Event event_of(const FerryEvent* event);

/// Each makes a handle that the caller releases.
FerryEvent* handle_to(Event event);
FerryView* handle_to(Side side);
FerryBuffer* handle_to(Buffer buffer);
FerryReduction* handle_to(Reduction reduction);

}  // namespace ferry::c
