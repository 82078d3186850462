#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include "ferry/layout.h"
#include "ferry/memory.h"
#include "ferry/scalar.h"

namespace ferry {

class Side;

/// An address from which a layout's offsets count.
struct Base {
  std::byte* address = nullptr;
  Memory memory{};
  bool writable = true;
  /// Whether a `Buffer` owns the bytes. Transfers then keep `owner` alive while they run.
  bool owned = false;
  std::weak_ptr<const void> owner{};
};

/// An array in some memory. Cheap to copy; owns nothing. Every call throws `Error` on bad input.
class View {
 public:
  using Bases = detail::InlineVector<Base, 1>;

  /// No array: a transfer that names it is refused.
  View() = default;
  View(Base base, Layout layout, Scalar scalar = Scalar::unknown);
  /// The same for `Layout::dense` and `Layout::strided`, and quicker: the layout is built in place.
  View(Base base, const Shape& shape, std::int64_t element_size, Scalar scalar);
  View(Base base, const Box& bounds, std::int64_t element_size, const Point& strides,
       Scalar scalar);

  /// One view with the fields of all `views`, in order. They have equal bounds, and may lie in
  /// different allocations and memories.
  static View of_fields(const std::vector<View>& views);
  /// One view made of `pieces`, which have the same fields and bounds that do not overlap. Its
  /// bounds are the smallest box around them; a domain must avoid points that no piece holds.
  static View of_pieces(const std::vector<View>& pieces);

  const Layout& layout() const { return layout_; }
  const Box& bounds() const { return layout_.bounds(); }
  std::size_t rank() const { return layout_.rank(); }
  std::span<const Base> bases() const { return bases_; }
  Scalar scalar() const { return scalar_; }
  /// Whether this came from `window`.
  bool is_window() const { return window_; }
  /// Where a field of a point lies, as a pointer of its own memory: for your kernels. It refuses an
  /// address that is misaligned for `T`.
  template <class T = std::byte>
  T* address_of(const Point& point, std::int64_t field = 0) const {
    return static_cast<T*>(aligned_address(point, field, alignof(T)));
  }

  /// The points within one range a dimension, renumbered to start at the origin.
  View slice(std::span<const Range> ranges) const;
  View slice(Range a) const { return slice(std::span(&a, 1)); }
  View slice(Range a, Range b) const { return slice(std::array{a, b}); }
  View slice(Range a, Range b, Range c) const { return slice(std::array{a, b, c}); }
  View slice(Range a, Range b, Range c, Range d) const { return slice(std::array{a, b, c, d}); }
  /// The points of `box`, which keep their coordinates.
  View crop(const Box& box) const;
  /// Like `crop`, but `box` may reach outside the array. There, reads give zeros and writes are
  /// dropped.
  View window(const Box& box) const;
  /// The same array with its lower corner at `lo`.
  View starting_at(const Point& lo) const;
  /// Dimension `d` of the result is dimension `order[d]` of this view.
  View permute(const Point& order) const;
  /// The same bounds, with `dimension` running backwards.
  View flip(std::size_t dimension) const;
  /// The view over `bounds` whose point `p` is this view's `map(p)`: steps, diagonals, planes,
  /// broadcasts. Where the view has pieces or blocks, each old coordinate may depend on only one
  /// new one.
  View remap(const Box& bounds, const AffineMap& map) const;

  /// These fields, renumbered in the order given.
  View fields(const std::vector<std::int64_t>& numbers) const;
  View field(std::int64_t number) const { return fields({number}); }
  /// Only `size` bytes of every field, starting `offset` bytes in.
  View subfield(std::int64_t offset, std::int64_t size) const;
  /// The same bytes, declared to hold numbers of one kind.
  View as(Scalar scalar) const;

  /// This view as reached through `indices`, an array of 32- or 64-bit integers whose elements
  /// each hold `k` coordinates. They pick among the first `k` dimensions; any further dimensions
  /// move whole, as rows. The result has the dimensions of `indices`, then those of the rows.
  /// `indices` may itself go through indices.
  Side at(const Side& indices) const;
  /// Like `at`, for a 1-D list of inclusive ranges: `k` first coordinates, then `k` last ones.
  /// It stands for the 1-D index array, numbered from 0 and `count` long, that lists the points of
  /// each range in turn, dimension 0 fastest. A range that ends before it starts is empty. Entries
  /// that the ranges do not supply count as bad indices; surplus ones are not used.
  Side at_ranges(const Side& ranges, std::int64_t count) const;

 private:
  friend class Buffer;

  View with(Layout layout) const;
  void* aligned_address(const Point& point, std::int64_t field, std::size_t alignment) const;

  Layout layout_;
  Bases bases_;
  Scalar scalar_ = Scalar::unknown;
  bool window_ = false;
};

namespace detail {
template <class T>
Base base_at(T* pointer, Memory memory) {
  auto* address = static_cast<std::byte*>(const_cast<void*>(static_cast<const void*>(pointer)));
  return {.address = address, .memory = memory, .writable = !std::is_const_v<T>};
}
}  // namespace detail

/// A view of any layout whose offsets count from `base`. A view of `const` data is read-only.
template <class T>
View view(T* base, Layout layout, Memory memory = {}) {
  return {detail::base_at(base, memory), std::move(layout), kScalarOf<T>};
}

/// A view of a dense array of `T`.
template <class T>
View view(T* base, const Shape& shape, Memory memory = {}) {
  static_assert(std::is_trivially_copyable_v<T>, "Ferry moves bytes, not objects");
  return {detail::base_at(base, memory), shape, sizeof(T), kScalarOf<T>};
}

}  // namespace ferry
