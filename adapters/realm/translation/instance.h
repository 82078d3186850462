#pragma once

// Realm's instances in plain types, so that their translation builds and is tested without Realm.

#include <cstdint>
#include <vector>

#include "ferry/view.h"

namespace ferry::realm {

/// Realm's box, which holds both corners.
struct Rect {
  Point lo{};
  Point hi{};
};

/// From `lo` to `hi`, both included. One that overflows comes out negative, and its box is refused.
inline std::int64_t extent_of(std::int64_t lo, std::int64_t hi) {
  return hi < lo ? 0 : static_cast<std::int64_t>(static_cast<std::uint64_t>(hi) - lo + 1);
}
Box box_of(const Rect& rect);

/// An affine piece. As in Realm, offsets are taken modulo 2^64.
struct Piece {
  Rect bounds{};
  Point strides{};
  std::uint64_t offset = 0;  ///< Of the origin, which need not be in `bounds`.
};

/// The bytes of a field that a transfer names.
struct Field {
  std::uint64_t offset = 0;
  std::int64_t size = 0;
};

/// Fields that share their pieces.
struct FieldGroup {
  std::vector<Piece> pieces{};
  std::vector<Field> fields{};
};

/// The fields of an instance that a transfer names, in its order.
struct Instance {
  Base base{};
  std::vector<FieldGroup> groups{};
};

/// These throw `Error` if no view can say the same.
View view_of(const Instance& instance);
/// Only the points in `box`, the smallest one around a transfer's domain.
View view_of(const Instance& instance, const Box& box);

/// The sum of the sizes of the view's fields.
std::int64_t bytes_a_point(const View& view);

}  // namespace ferry::realm
