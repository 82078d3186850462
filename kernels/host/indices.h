#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "ferry/scalar.h"
#include "kernels/host/patches.h"

namespace ferry::host {

/// `visit(Index{})` for the integer type of an index array.
template <class Visit>
[[gnu::always_inline]] inline auto visit_index_type(Scalar scalar, Visit&& visit) {
  switch (scalar) {
    case Scalar::int32: return visit(std::int32_t{});
    case Scalar::uint32: return visit(std::uint32_t{});
    case Scalar::uint64: return visit(std::uint64_t{});
    default: return visit(std::int64_t{});
  }
}

template <class Index>
Index load_index(const std::byte* address) {
  Index index;
  std::memcpy(&index, address, sizeof index);
  return index;
}

/// An index too large for a coordinate becomes one that no target holds.
template <class Index>
std::int64_t coordinate_of(Index index) {
  if constexpr (std::is_same_v<Index, std::uint64_t>) {
    index = std::min<Index>(index, std::numeric_limits<std::int64_t>::max());
  }
  return static_cast<std::int64_t>(index);
}

/// Evenly spaced indices.
struct IndexRun {
  const std::byte* first = nullptr;
  std::int64_t stride = 0;
  std::int64_t count = 0;
  Scalar scalar = Scalar::int64;
  std::size_t rank = 1;
};

/// Writes the address of each index, or null for a bad one. Returns whether all were good.
bool locate(const IndexRun& indices, PatchFinder& finder, std::byte** addresses);

/// Writes the addresses of a stretch.
void spell_out(const Stretch& stretch, std::byte** addresses);

}  // namespace ferry::host
