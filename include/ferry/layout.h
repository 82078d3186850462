#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include "ferry/box.h"

namespace ferry {

/// The points of a dense array and the order of its dimensions in memory.
struct Shape {
  Box bounds{};
  Point order{};  ///< The dimensions from the fastest in memory to the slowest.

  /// The same shape with its lower corner at `lo`.
  Shape starting_at(const Point& lo) const { return {{lo, bounds.extents}, order}; }
};

/// The last dimension is the fastest, as in C.
Shape row_major(const Point& extents);
/// Dimension 0 is the fastest, as in Fortran and Realm.
Shape column_major(const Point& extents);

template <std::integral... Extents>
Shape row_major(Extents... extents) {
  return row_major(Point{static_cast<std::int64_t>(extents)...});
}
template <std::integral... Extents>
Shape column_major(Extents... extents) {
  return column_major(Point{static_cast<std::int64_t>(extents)...});
}

/// The one term of an address that is not affine, for layouts stored in blocks of points:
/// `jump * floor((phase + step * i) / length)`, `i` points along `dimension` from the lower corner.
struct Blocking {
  std::size_t dimension = 0;
  std::int64_t length = 1;
  std::int64_t jump = 0;
  std::int64_t phase = 0;  ///< From 0 to `length - 1`.
  std::int64_t step = 1;

  friend bool operator==(const Blocking&, const Blocking&) = default;
};

/// Evenly spaced fields of one size over one box. A layout is a list of these.
struct Part {
  Box bounds{};
  Point strides{};
  std::int64_t offset = 0;  ///< Of the first field at `bounds.lo`, from the base.
  std::int64_t field_size = 0;
  std::int64_t first_field = 0;
  std::int64_t field_count = 1;
  std::int64_t field_stride = 0;
  std::uint32_t base = 0;  ///< Which of a view's bases the offset counts from.
  std::optional<Blocking> blocking{};

  friend bool operator==(const Part&, const Part&) = default;
};

/// A field of a record.
struct Member {
  std::int64_t offset = 0;
  std::int64_t size = 0;

  template <class Record, class Field>
  static Member of(Field Record::*field) {
    static_assert(std::is_trivially_copyable_v<Record>, "Ferry moves bytes, not objects");
    alignas(Record) std::array<std::byte, sizeof(Record)> bytes;
    const auto* record = reinterpret_cast<const Record*>(bytes.data());
    return {reinterpret_cast<const std::byte*>(&(record->*field)) - bytes.data(), sizeof(Field)};
  }
};

/// A field with an affine layout of its own.
struct StridedField {
  std::int64_t offset = 0;  ///< Of the point at the lower corner.
  std::int64_t size = 0;
  Point strides{};
  std::int64_t count = 1;    ///< It stands for this many fields,
  std::int64_t spacing = 0;  ///< each this many bytes after the last.
};

/// A map from new coordinates to old ones: `old[d] = offset[d] + matrix[d] . new`.
struct AffineMap {
  std::vector<Point> matrix{};
  Point offset{};
};

/// Maps each point and field to a byte offset. Immutable. Fields are numbered from 0.
/// Every call throws `Error` on bad input, such as strides that overflow.
class Layout {
 public:
  using Parts = detail::InlineVector<Part, 1>;

  /// One field with no gaps.
  static Layout dense(const Shape& shape, std::int64_t element_size);
  /// One field with any byte strides, zero and negative ones too. The lower corner is at offset 0.
  static Layout strided(const Box& bounds, std::int64_t element_size, const Point& strides);
  /// Fields with any offsets and strides.
  static Layout strided(const Box& bounds, std::span<const StridedField> fields);
  /// One dense array a field, each at the next multiple of `alignment`: by default, back to back.
  static Layout struct_of_arrays(const Shape& shape, const std::vector<std::int64_t>& sizes,
                                 std::int64_t alignment = 1);
  /// One packed record a point.
  static Layout array_of_structs(const Shape& shape, const std::vector<std::int64_t>& sizes);
  /// One record of `record_size` bytes a point. Bytes outside `members` are padding.
  static Layout array_of_structs(const Shape& shape, const std::vector<Member>& members,
                                 std::int64_t record_size);
  /// One `Record` a point, with these members as its fields: `&Particle::mass`, say.
  template <class Record, class First, class... Rest>
  static Layout array_of_structs(const Shape& shape, First Record::*first, Rest Record::*... rest) {
    return array_of_structs(shape, std::vector{Member::of(first), Member::of(rest)...},
                            sizeof(Record));
  }
  /// Blocks of `length` points along the fastest dimension, each a struct of arrays (AoSoA).
  /// Every row is padded to whole blocks.
  static Layout blocked(const Shape& shape, const std::vector<std::int64_t>& sizes,
                        std::int64_t length);

  const Box& bounds() const { return bounds_; }
  std::size_t rank() const { return bounds_.rank(); }
  std::int64_t field_count() const { return field_count_; }
  /// The size of each field.
  std::vector<std::int64_t> field_sizes() const;
  /// The offsets from the lowest byte in use to one past the highest.
  Range span() const;
  /// Where a field of a point lies. Throws if the layout does not hold it.
  std::int64_t offset_of(const Point& point, std::int64_t field = 0) const;
  /// In the order of their first fields.
  std::span<const Part> parts() const { return parts_; }

  friend bool operator==(const Layout& a, const Layout& b) {
    return a.bounds_ == b.bounds_ && a.parts_ == b.parts_;
  }

 private:
  friend class Engine;
  friend class View;

  /// Checks the parts, and merges those that continue one another's fields.
  Layout(Box bounds, Parts parts, std::int64_t padded_size = 0);
  /// One field, unchecked.
  Layout(const Box& bounds, std::int64_t element_size, const Point& strides);
  Layout() = default;

  Box bounds_;
  Parts parts_;
  std::int64_t field_count_ = 0;
  /// What to allocate so that the last record or block is whole, with its padding.
  std::int64_t padded_size_ = 0;
};

}  // namespace ferry
