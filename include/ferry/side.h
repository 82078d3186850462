#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>

#include "ferry/view.h"

namespace ferry {

/// One end of a transfer: a view, a view through indices (`View::at`), a constant, or an index
/// list passed by value.
class Side {
 public:
  /// How a side goes through an index array.
  struct Indices;

  Side() = default;
  Side(const View& view) : view_(view) {}
  Side(View&& view) : view_(std::move(view)) {}

  /// The array itself; for an indirect side, its target.
  const View& view() const { return view_; }
  /// Null for a direct side.
  const Indices* indices() const { return indices_.get(); }
  /// Whether this came from `constant`.
  bool is_constant() const { return constant_; }
  /// The side's own copy of its bytes, if it has one.
  const std::shared_ptr<const void>& storage() const { return storage_; }
  /// The points that the side offers.
  const Box& bounds() const;

 private:
  friend class View;
  friend Side constant_bytes(std::span<const std::byte> value, Scalar scalar);
  friend Side index_list(std::span<const std::byte> bytes, std::size_t element_size, Scalar scalar);

  View view_;
  std::shared_ptr<const Indices> indices_;
  std::shared_ptr<const void> storage_;
  bool constant_ = false;
};

struct Side::Indices {
  Side array;
  Box bounds;              ///< The dimensions of the index array, then those of the rows.
  std::size_t point_rank;  ///< Coordinates in an index.
  std::size_t array_rank;  ///< Leading dimensions of `bounds` that number the indices.
  bool ranges;
  int depth;  ///< 1, plus the depth of `array`'s own indices.
};

inline const Box& Side::bounds() const { return indices_ ? indices_->bounds : view_.bounds(); }

/// A source that holds a copy of `value` at every point. For several fields, `value` is their
/// values packed in order or, if the fields have one size, a single value for them all.
Side constant_bytes(std::span<const std::byte> value, Scalar scalar = Scalar::unknown);

/// The same for a value of any plain type.
template <class T>
Side constant(const T& value) {
  static_assert(std::is_trivially_copyable_v<T>, "Ferry moves bytes, not objects");
  return constant_bytes(std::as_bytes(std::span(&value, 1)), kScalarOf<T>);
}

/// A copy of a short 1-D list of indices or ranges, for `View::at` and `View::at_ranges`. The
/// caller's list may be destroyed at once.
Side index_list(std::span<const std::byte> bytes, std::size_t element_size, Scalar scalar);

template <std::ranges::contiguous_range List>
Side index_list(const List& list) {
  using Index = std::ranges::range_value_t<List>;
  return index_list(std::as_bytes(std::span(list)), sizeof(Index), kScalarOf<Index>);
}
inline Side index_list(std::initializer_list<std::int64_t> list) {
  return index_list(std::span(list.begin(), list.size()));
}

}  // namespace ferry
