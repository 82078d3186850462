#pragma once

#include <cstdint>
#include <vector>

#include "channels/hip/lane.h"
#include "channels/hip/ring.h"
#include "channels/hip/route.h"
#include "ferry/channel/channel.h"
#include "kernels/hip/batch.h"

namespace ferry::hip {

/// Collects small tasks that can share a launch. Tasks with no order among them run side by side;
/// ordered ones make the batch a chain, which one block runs.
class Batch {
 public:
  explicit Batch(Ring& ring) : ring_(ring) {}

  /// Takes a task if it is small, simple and fits with the others. The ring must have had room when
  /// the batch was empty.
  bool add(const Task& task, const Route& route);
  std::uint32_t slices() const { return slices_; }
  void launch(Lane& lane);
  void clear();

 private:
  bool describe(const Task& task, const Route& route);
  bool admit(std::uint32_t slices, bool ordered);
  void interleave_neighbours();
  void place_values(const Task& task, std::size_t first_move);

  Ring& ring_;
  std::vector<Move> moves_;
  std::uint32_t slices_ = 0;
  std::uint32_t slices_of_link_ = 0;  ///< Since the last ordered task, itself included.
  bool chain_ = false;
};

}  // namespace ferry::hip
