#pragma once

#include <cstddef>
#include <cstdint>

namespace ferry {

/// Dimensions of a layout, a domain or an index.
inline constexpr std::size_t kMaxRank = 16;
/// Fields of a layout.
inline constexpr std::int64_t kMaxFields = std::int64_t{1} << 20;
/// Boxes of a domain, and pieces of a view.
inline constexpr std::size_t kMaxBoxes = std::size_t{1} << 26;
/// Magnitude of a coordinate. It leaves room to subtract any two.
inline constexpr std::int64_t kMaxCoordinate = (std::int64_t{1} << 62) - 1;
/// Bytes that a layout spans or a transfer moves.
inline constexpr std::int64_t kMaxBytes = std::int64_t{1} << 60;
/// Bytes of a fill value, or of an index list passed by value.
inline constexpr std::size_t kMaxConstantBytes = std::size_t{1} << 20;
/// Index arrays that one side of a transfer may go through in a row.
inline constexpr int kMaxIndirections = 16;

}  // namespace ferry
