#pragma once

// The host's plain copy and fill: the faster of the C library's and of streaming stores, on every
// thread of a team. Addresses and sizes are multiples of 64.

#include <cstddef>
#include <cstdint>

#include "harness/support/team.h"
#include "harness/support/timing.h"

namespace ferry::harness {

Microseconds time_host_copy(std::byte* to, const std::byte* from, std::int64_t size, Team& team,
                            Seconds budget);
Microseconds time_host_fill(std::byte* to, std::int64_t size, Team& team, Seconds budget);

}  // namespace ferry::harness
