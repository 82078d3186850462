#pragma once

// All of Ferry for C99 and later; see docs/c-api.md.
//
// Each call does what the C++ call of the same name does, and is as thread-safe. It returns a
// code, and describes the outcome in `status` unless that is null. A handle that it makes is the
// caller's to release, and is null after a failure. Descriptors are read only during the call;
// zero in any of their members means the default.

#include "ferry/c/engine.h"
#include "ferry/c/file.h"
#include "ferry/c/network.h"
#include "ferry/c/transfer.h"
