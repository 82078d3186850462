#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace ferry::harness {

/// The groups of a size sweep, by rank.
inline constexpr std::array<std::string_view, 3> kSizeGroups{"linear", "2-D", "3-D"};

/// A workload of copies of each rank, in every direction between the host and the devices. Their
/// sizes are the powers of 4 from `least_bytes` to `most_bytes`. Throws `InputError` if none is.
std::string size_sweep(std::int64_t least_bytes, std::int64_t most_bytes);

}  // namespace ferry::harness
