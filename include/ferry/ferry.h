#pragma once

// Everything that a program needs to move data with Ferry.

#include "ferry/engine.h"
#include "ferry/limits.h"
#include "ferry/queue.h"
#include "ferry/window.h"
