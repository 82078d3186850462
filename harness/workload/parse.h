#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/workload/case.h"

namespace ferry::harness {

/// The text of a workload file. Throws `InputError` if it is unreadable or too large.
std::string read_workload_file(const std::string& path);
/// The workload that `ferry bench` runs when it is given no file.
std::string_view built_in_workload();

/// Throws `InputError`, naming the case and the key, unless all of `text` is in order.
std::vector<Case> parse_workload(std::string_view text);

}  // namespace ferry::harness
