#pragma once

#include <span>
#include <string>

#include "runtime/trace/record.h"

namespace ferry::runtime {

/// The finished ones among `records`, which are listed by number, in the Trace Event Format.
std::string trace_json(std::span<const std::shared_ptr<const Record>> records,
                       const Catalog& catalog);

}  // namespace ferry::runtime
