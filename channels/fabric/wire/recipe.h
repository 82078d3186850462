#pragma once

// How a move's payload maps to its region, and the step that the owner makes of that. The functions
// are pure, and safe on any bytes.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "channels/fabric/wire/records.h"
#include "ferry/channel/step.h"

namespace ferry::fabric {

/// One move reaches at most this many bytes of its region, counting repeats.
inline constexpr std::int64_t kMostMoveBytes = 32 << 20;

/// The slots of an owner's step.
enum Slot : std::uint32_t { kPayloadSlot, kRegionSlot, kIndexSlot };

struct Loop {
  std::int64_t extent = 1;
  std::int64_t packed = 0;  ///< The stride in the payload.
  std::int64_t far = 0;     ///< The stride in the region.

  static void fields(auto& self, auto& io) { io(self.extent, self.packed, self.far); }
};

struct ReductionName {
  std::optional<Operator> built_in{};
  Scalar scalar = Scalar::unknown;
  std::string name{};  ///< Of a user's.
  std::int64_t from_size = 0;

  static void fields(auto& self, auto& io) {
    io(self.built_in, self.scalar, self.name, self.from_size);
  }
};

/// Points that make up boxes. The places hold the boxes, unless the owner has seen this recipe.
struct BoxedPoints {
  /// The client's own number for its list, and the first point that the move takes from it.
  std::uint64_t list = 0;
  std::int64_t first = 0;
  std::vector<std::size_t> order{};
  std::vector<std::int64_t> strides{};  ///< In the region, by dimension.

  static void fields(auto& self, auto& io) { io(self.list, self.first, self.order, self.strides); }
};

struct Recipe {
  bool fills = false;
  std::int64_t element = 0;
  std::vector<Loop> loops{};
  /// Where the first element is in the payload.
  std::int64_t packed_offset = 0;
  /// One point, unless there are boxes or indices. An index counts in units of `far`.
  Loop points{};
  std::optional<BoxedPoints> boxes{};
  /// 4 or 8 if the places hold an unsigned index for each point.
  std::uint8_t index_bytes = 0;
  std::optional<ReductionName> reduction{};
  bool shared = false;
  bool repeats = false;

  static void fields(auto& self, auto& io) {
    io(self.fills, self.element, self.loops, self.packed_offset, self.points, self.boxes,
       self.index_bytes, self.reduction, self.shared, self.repeats);
  }
};

/// The most bytes that one box of this rank takes up among the places.
constexpr std::int64_t most_box_bytes(std::size_t rank) {
  return 13 * static_cast<std::int64_t>(rank);
}

/// The places of points that have a list, which must be no more than `kMostMoveBytes`.
ByteVector encode_boxes(const Points& points);

/// A move as its owner runs it.
struct Interpretation {
  Step step{};
  /// The bytes that it may touch, from the move's offset. Check them against the region.
  Range reach{};
  /// For `kIndexSlot`. The client could still change its own.
  ByteVector indices{};
  std::size_t footprint = 0;  ///< Roughly the memory that a plan of it holds.
};

/// Gives the table of a user's reduction, or null.
using FindReduction = std::function<std::shared_ptr<const ReductionTable>(const std::string& name)>;

/// Nothing if the recipe has boxes and `places` is empty. Throws `Malformed`, or another `Error` if
/// the reduction is unknown. The step stays within the payload and `reach`.
std::optional<Interpretation> interpret(const Move& move, Bytes places, Memory region,
                                        const FindReduction& find_reduction);

/// Whether `reach`, counted from `offset`, lies within `size` bytes.
bool within(std::int64_t offset, Range reach, std::int64_t size);

}  // namespace ferry::fabric
