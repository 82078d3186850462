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
