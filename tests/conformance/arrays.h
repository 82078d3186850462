#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "tests/conformance/region.h"

namespace ferry::conformance {

using Sizes = std::vector<std::int64_t>;

/// Where a field of a point lies. With no region, it is outside a window's array.
struct Location {
  Region* region = nullptr;
  std::int64_t offset = 0;
  bool bad_index = false;

  std::byte* before() const { return region->before.data() + offset; }
  std::byte* after() const { return region->after.data() + offset; }
};
using Locate = std::function<Location(const Point& point, std::size_t field)>;

/// A view, and what it means, worked out without Ferry.
struct Array {
  View view;
  Locate locate;
};

/// What an array may be made of.
struct Palette {
  std::span<const Place> places;
  bool plain = false;      ///< One affine piece, in one allocation.
  bool may_alias = false;  ///< Several points may share an address.
  bool aligned = false;
};

/// Draws arrays of every layout and every view of them. It owns their bytes.
class ArrayMaker {
 public:
  explicit ArrayMaker(Random& random) : random_(random) {}

  /// An array whose lower corner is the origin.
  Array draw(const Point& extents, const Sizes& sizes, const Palette& palette);
  /// Like `draw`, but partly outside the array behind it.
  Array draw_window(const Point& extents, const Sizes& sizes, const Palette& palette);
  /// Some box of `parent` with these extents, perhaps flipped.
  Array draw_within(const Array& parent, const Point& extents);
  static Array moved(const Array& array, const Point& lo);

  std::deque<Region> regions;

 private:
  Array stored(const Point& extents, const Sizes& sizes, const Palette& palette);
  Array permuted(const Point& extents, const Sizes& sizes, const Palette& palette);
  Array remapped(const Point& extents, const Sizes& sizes, const Palette& palette);
  Array some_fields(const Point& extents, const Sizes& sizes, const Palette& palette);
  Array zipped(const Point& extents, const Sizes& sizes, const Palette& palette);
  Array pieced(const Point& extents, const Sizes& sizes, const Palette& palette);

  Random& random_;
  int depth_ = 0;
};

}  // namespace ferry::conformance
