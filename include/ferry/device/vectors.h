#pragma once

// HIP's and CUDA's vector types as coordinates: `int2`, `uint3`, `dim3`, `longlong4` and the other
// integer ones, `hipPos` and `hipExtent`. `x` is dimension 0, and the fastest, as in a kernel.

#include <concepts>
#include <cstdint>
#include <string>
#include <utility>

#include "ferry/layout.h"
#include "ferry/status.h"

namespace ferry::device {
namespace detail {

template <std::integral Number>
std::int64_t coordinate(Number number) {
  if (!std::in_range<std::int64_t>(+number)) {
    throw Error(Code::limit_exceeded,
                "the coordinate " + std::to_string(number) + " does not fit 63 bits");
  }
  return static_cast<std::int64_t>(number);
}

template <class... Numbers>
Point coordinates(Numbers... numbers) {
  return {coordinate(numbers)...};
}

}  // namespace detail

template <class Vector>
concept Coordinates = std::integral<decltype(Vector::x)> || std::integral<decltype(Vector::width)>;

/// One coordinate for each member. Throws `Error` if one does not fit 63 bits.
template <Coordinates Vector>
Point point(const Vector& v) {
  if constexpr (requires { v.width; }) {
    return detail::coordinates(v.width, v.height, v.depth);
  } else if constexpr (requires { v.w; }) {
    return detail::coordinates(v.x, v.y, v.z, v.w);
  } else if constexpr (requires { v.z; }) {
    return detail::coordinates(v.x, v.y, v.z);
  } else if constexpr (requires { v.y; }) {
    return detail::coordinates(v.x, v.y);
  } else {
    return detail::coordinates(v.x);
  }
}

/// A dense array with these extents.
template <Coordinates Extents>
Shape shape(const Extents& extents) {
  return column_major(point(extents));
}

/// For `View::crop`, `View::window` or a domain.
template <Coordinates Offset, Coordinates Extents>
Box box(const Offset& offset, const Extents& extents) {
  Box result{point(offset), point(extents)};
  if (result.lo.size() != result.rank()) {
    throw Error(Code::invalid_argument, "`offset` has " + std::to_string(result.lo.size()) +
                                            " coordinates, but `extents` has " +
                                            std::to_string(result.rank()));
  }
  return result;
}

}  // namespace ferry::device
