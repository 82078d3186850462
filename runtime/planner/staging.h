#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "runtime/planner/strand.h"

namespace ferry::runtime {

/// Whose order of axes packed data follows. The other side does the reshaping.
enum class Packing : bool { source_order, destination_order };

/// Somewhere to keep packed data.
struct Depot {
  Memory memory;
  std::uint32_t slot = 0;
};

/// Collects strands as the two halves of a move through packed bytes.
struct Staged {
  /// Adds a strand that is no fill, with its bytes after those of the others.
  void add(const Strand& strand, Packing packing, Depot packed_into, Depot unpacked_from);

  Strands packs{};
  Strands unpacks{};
  std::int64_t bytes = 0;  ///< With padding, which is at most an eighth.
};

/// The side whose runs a chunk keeps long at the other's cost, because each one takes a call.
enum class Favour : std::uint8_t { neither, source, destination };

/// Cuts strands into chunks of at most `limit` source bytes, in the order of their points. Strands
/// over the same points stay together, so that each record is visited once.
void split(std::span<const Strand> strands, std::int64_t limit, Favour favour,
           const std::function<void(const Strands&)>& take);

}  // namespace ferry::runtime
