#pragma once

#include <functional>

#include "runtime/planner/strand.h"
#include "runtime/planner/walks.h"

namespace ferry::runtime {

/// The index array of one side of a move.
struct Indexing {
  const End* end = nullptr;  ///< Null for a direct side.
  /// The whole array as one affine piece near a memory.
  std::function<const Piece&(Memory)> near{};
};

/// Two sides that are ready to be paired up.
struct Move {
  Space space;
  Pieces from{};
  Pieces to{};
  Indexing gather{};
  Indexing scatter{};
  std::shared_ptr<const ReductionTable> reduction{};
  BadIndex on_bad_index = BadIndex::skip;
  bool repeats = false;
  /// Whether a side is far. Chunks must then hold whole records, or each field takes a call.
  bool far = false;
};

/// A strand for each affine stretch that a piece of the source shares with one of the destination.
Strands cut(const Move& move);

/// Strands that move nothing and count the bad indices of one side, box by box.
Strands index_checks(const Space& space, const Pieces& pieces, const Indexing& indexing);

}  // namespace ferry::runtime
