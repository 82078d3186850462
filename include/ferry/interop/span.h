#pragma once

// Views of `std::span`, `std::vector`, `std::array` and other contiguous ranges.

#include <cstdint>
#include <ranges>
#include <span>
#include <string>
#include <type_traits>

#include "ferry/status.h"
#include "ferry/view.h"

namespace ferry {

/// A contiguous range whose elements outlive the expression, so not a temporary vector. One with
/// strides is for `ferry/interop/mdspan.h`.
template <class Elements>
concept SpanLike = std::ranges::contiguous_range<Elements> && std::ranges::sized_range<Elements> &&
    std::ranges::borrowed_range<Elements> && !requires(Elements elements) {
  elements.stride(0);
};

namespace detail {
template <class Elements>
concept SpanLikeClass = SpanLike<Elements> && std::is_class_v<std::remove_reference_t<Elements>>;
}

/// A 1-D view of the elements, in `memory`. It is read-only if they are `const`.
template <SpanLike Elements>
View view(Elements&& elements, Memory memory = {}) {
  using Element = std::ranges::range_value_t<Elements>;
  static_assert(std::is_trivially_copyable_v<Element>, "Ferry moves bytes, not objects");
  constexpr std::int64_t kSize = sizeof(Element);
  const auto count = static_cast<std::int64_t>(std::ranges::size(elements));
  return {detail::base_at(std::ranges::data(elements), memory),
          Box{{0}, {count}},
          kSize,
          {kSize},
          kScalarOf<Element>};
}

/// The elements as a dense array. Throws `Error` unless `shape` has as many points. A built-in
/// array counts as a pointer here, and is not checked.
template <detail::SpanLikeClass Elements>
View view(Elements&& elements, const Shape& shape, Memory memory = {}) {
  View result = view(std::ranges::data(elements), shape, memory);
  const auto count = static_cast<std::int64_t>(std::ranges::size(elements));
  if (const std::int64_t points = shape.bounds.volume(); points != count) {
    throw Error(Code::invalid_argument, "the shape has " + std::to_string(points) +
                                            " points, but the range has " + std::to_string(count) +
                                            " elements");
  }
  return result;
}

/// The elements' bytes under any layout, such as some members of each. Throws `Error` if it reaches
/// outside them.
template <detail::SpanLikeClass Elements>
View view(Elements&& elements, Layout layout, Memory memory = {}) {
  const auto size = static_cast<std::int64_t>(std::span(elements).size_bytes());
  if (const Range span = layout.span(); span.begin < 0 || span.end > size) {
    throw Error(Code::invalid_argument,
                "the layout takes the bytes from " + std::to_string(span.begin) + " to " +
                    std::to_string(span.end) + ", but the range has " + std::to_string(size));
  }
  return view(std::ranges::data(elements), std::move(layout), memory);
}

}  // namespace ferry
