#pragma once

#include <map>
#include <memory>
#include <vector>

#include "runtime/planner/pieces.h"
#include "runtime/planner/router.h"
#include "runtime/planner/staging.h"

namespace ferry::runtime {

/// What a draft knows of the whole transfer.
struct Outline {
  std::span<const Memory> slots;
  std::int64_t bytes = 0;
  bool exclusive = false;
  std::int64_t value_size = 1;  ///< Of a reduction's source.
};

/// A plain copy's two slots, its constants and its staging, with room for snapshots.
using SlotMemories = detail::InlineVector<Memory, 8>;

/// A plan in the making: its slots, snapshots and legs.
///
/// Strands are added at a depth. Those at one depth may run together, after all deeper ones, so
/// whatever a move needs first goes deeper, and may be added at any time.
class Draft {
 public:
  Draft(const Outline& outline, const Catalog& catalog);

  /// By slot. Staging slots have no one memory, and are never asked for.
  const SlotMemories& memories() const { return memories_; }
  /// A source whose every byte is `value`.
  Piece repeated(std::byte value, Part part);
  /// Room in a snapshot. Refuses to go past the engine's limit.
  Operand reserve(Memory memory, std::int64_t bytes);

  void add(Strands strands, int depth);
  /// Adds strands so that they read everything, at `depth + 1`, before they write anything.
  void add_through_snapshot(Strands strands, int depth);
  void set_diagnosis(Strands checks);
  std::shared_ptr<const Plan> finish() &&;

 private:
  Scratch& snapshot_in(Memory memory);
  void check_size(const Scratch& snapshot) const;

  std::int64_t value_size_;
  const Catalog& catalog_;
  std::shared_ptr<Plan> plan_ = std::make_shared<Plan>();
  Router router_;
  SlotMemories memories_;
  /// By depth. Those at depth 0 go straight into the plan.
  std::map<int, std::vector<Leg>> deeper_legs_;
};

}  // namespace ferry::runtime
