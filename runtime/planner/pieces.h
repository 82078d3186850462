#pragma once

#include <memory>
#include <span>
#include <vector>

#include "ferry/channel/step.h"
#include "runtime/model/parts.h"
#include "runtime/planner/request.h"

namespace ferry::runtime {

/// The points that a move covers.
struct Space {
  Box box;  ///< At the origin.
  /// Over the leading dimensions. Null if every point moves.
  std::shared_ptr<const BoxList> boxes{};
};

/// Some fields of one side, over a box of the space.
struct Piece {
  /// On an indirect side, the rows: their strides count from wherever an index points.
  Part part;
  Memory memory{};
  /// If not 0, the slot holds a constant of this many bytes.
  std::int64_t value_size = 0;
  /// Whether each field is the constant's first byte, or first value, over and over.
  bool repeated = false;
  std::shared_ptr<const Target> target{};
};
using Pieces = detail::InlineVector<Piece, 1>;

/// A part that gives every point of `box` the same address.
Part uniform_part(const Box& box, const FieldRun& fields, Operand at);

/// The non-empty parts of a direct side. `memories` is by slot.
Pieces array_pieces(std::span<const Part> parts, std::span<const Memory> memories);

/// The boxes of the space, with their fields, that no part holds. Their addresses mean nothing.
std::vector<Part> holes(std::span<const Part> parts, const Space& space);

/// Pieces for the fields `runs` of a constant, which is the one part of `value`.
Pieces constant_pieces(const Part& value, std::span<const FieldRun> runs, const Box& box);

/// The target of an indirect side, cut so that all the patches of a piece have equal rows.
/// `memories` is by slot.
Pieces target_pieces(const End& end, const Box& box, std::span<const Memory> memories);

/// Cuts pieces further, so that all the patches of each lie in one memory.
Pieces split_by_memory(const Pieces& pieces, std::span<const Memory> memories);

}  // namespace ferry::runtime
