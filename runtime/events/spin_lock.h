#pragma once

#include "ferry/detail/spin_lock.h"

namespace ferry::runtime {

using detail::relax;
using detail::SpinLock;

}  // namespace ferry::runtime
