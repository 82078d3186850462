#pragma once

#include <string>

#include "harness/workload/parse.h"

namespace ferry::harness {

/// The case named "c" that has these keys too.
inline Case case_with(const std::string& keys) {
  return parse_workload(R"([{"name": "c", )" + keys + "}]").at(0);
}

}  // namespace ferry::harness
