#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ferry/channel/step.h"
#include "runtime/planner/request.h"

namespace ferry::runtime {

/// Whether a simplified nest may write a byte twice at one point. It is as exact as a `Footprint`.
bool meets_itself(const Nest& nest);

/// The bytes of some parts. Questions about them are exact unless strides are so irregular that a
/// bounded search gives up, and then the answer is "they may overlap".
class Footprint {
 public:
  /// `placements` is as in `Request`.
  Footprint(std::span<const Part> parts, std::span<const Placement> placements);

  bool overlaps_itself() const;
  bool overlaps(const Footprint& other) const;

 private:
  struct Lattice {
    Nest nest;  ///< Its `to` side, whose slot is the cluster.
    std::int64_t end;
  };

  std::vector<Lattice> lattices_;  ///< By cluster, then by offset.
};

}  // namespace ferry::runtime
