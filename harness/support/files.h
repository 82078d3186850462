#pragma once

// Files that the user names. Every call throws `InputError` with the path and the cause.

#include <cstdint>
#include <string>
#include <string_view>

namespace ferry::harness {

std::string read_file(const std::string& path, std::int64_t most_bytes);
void write_file(const std::string& path, std::string_view text);
/// For before a long run. It changes nothing, and makes no file.
void check_writable(const std::string& path);

}  // namespace ferry::harness
