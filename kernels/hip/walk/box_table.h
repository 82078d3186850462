#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "kernels/hip/launcher.h"
#include "kernels/hip/walk/route.h"
#include "kernels/hip/walk/walker.h"

namespace ferry::hip::walk {

/// Numbers the positions of a route's box list: its points, or the slots of its rows.
class BoxTable {
 public:
  BoxTable(Launcher& launcher, const Route& route);

  /// All positions of the list.
  std::int64_t total() const { return starts().back(); }
  /// Those that hold the route's points.
  Range positions() const;
  /// The list on the device, uploaded on first use. The caller adds the strides.
  template <class Offset>
  Boxes<Offset> on_device() const;

 private:
  const std::vector<std::int64_t>& starts() const {
    return slot_starts_ ? *slot_starts_ : points_.boxes->starts;
  }
  std::uint64_t variant() const;
  std::int64_t slots_in_row(std::size_t box) const;
  std::int64_t slot_of(std::int64_t point, std::int64_t byte) const;

  Launcher& launcher_;
  const Route& route_;
  const Points& points_;
  std::shared_ptr<const std::vector<std::int64_t>> slot_starts_;
};

}  // namespace ferry::hip::walk
