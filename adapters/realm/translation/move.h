#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "ferry/transfer.h"

namespace ferry::realm {

enum class Kind : std::uint8_t { copy, fill, reduction, gather, scatter };
inline constexpr std::array kKindNames{"copy", "fill", "reduction", "gather", "scatter"};

/// Some fields of a Realm call. Realm asks for each size of field by itself, and for each field of
/// anything but a copy, so one call is often several moves over one domain.
struct Move {
  Kind kind = Kind::copy;
  View from{};
  View to{};
  View indices{};
  std::span<const std::byte> value{};
  Reduction with{};
  bool unique = false;
};

/// Whether the moves differ only in their fields. As one transfer they pass over records and
/// indices once.
bool can_join(const Move& a, const Move& b);

/// One transfer for moves that can all be joined. Throws `Error` if they are past a limit.
Transfer transfer_of(std::span<const Move> moves, const Domain& domain);

/// The type of the loops in Realm's `ReductionOpUntyped`.
using ReductionLoop = void (*)(void* to, std::size_t to_stride, const void* from,
                               std::size_t from_stride, std::size_t count, const void* state);

/// A reduction into host memory by one such loop. `state` must outlive it.
Reduction reduction_of(std::string name, ReductionLoop loop, const void* state, std::size_t to_size,
                       std::size_t from_size);

}  // namespace ferry::realm
