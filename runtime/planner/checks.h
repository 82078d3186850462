#pragma once

#include <cstdint>

#include "runtime/model/parts.h"
#include "runtime/planner/request.h"

namespace ferry::runtime {

/// The fields of the source, which for a constant follow from the destination's. Refuses sides
/// whose fields do not pair up.
FieldRuns source_fields(const Request& request);

/// The bytes that the request writes. Refuses one that is past the limit.
std::int64_t payload_bytes(const Request& request);

}  // namespace ferry::runtime
