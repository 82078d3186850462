#pragma once

// Views of `std::mdspan` and of types like it. This includes no such type's header.

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "ferry/interop/strides.h"
#include "ferry/limits.h"
#include "ferry/view.h"

namespace ferry {
namespace detail {

template <class Array>
auto data_of(const Array& array) {
  if constexpr (requires { array.data_handle(); }) {
    return array.data_handle();
  } else if constexpr (requires { array.data(); }) {
    return array.data();
  }
}

template <class Array>
using ElementOf = std::remove_pointer_t<decltype(data_of(std::declval<Array>()))>;

/// False for an accessor that scales or conjugates, whose values are not the bytes.
template <class Array>
concept HoldsItsValues = !requires {
  typename Array::reference;
}
|| std::is_lvalue_reference_v<typename Array::reference>;

/// Elements from the data to the point at the origin. Only a custom layout has any.
template <class Array, std::size_t... Dimensions>
std::ptrdiff_t origin_of(const Array& array, std::index_sequence<Dimensions...>) {
  if constexpr (requires { array.mapping()((Dimensions * 0)...); }) {
    return static_cast<std::ptrdiff_t>(array.mapping()((Dimensions * 0)...));
  } else {
    return 0;
  }
}

}  // namespace detail

/// Has a constant `rank()`, an `extent(d)` and a `stride(d)` in elements, and a pointer from
/// `data_handle()` or `data()`.
template <class Array>
concept MdspanLike = requires(const Array& array, std::size_t dimension) {
  typename std::make_index_sequence<Array::rank()>;
  { +array.extent(dimension) } -> std::integral;
  requires Array::rank()
  == 0 || requires { array.stride(dimension); };
  requires std::is_pointer_v<decltype(detail::data_of(array))>;
  requires detail::HoldsItsValues<Array>;
};

/// A view of the same elements, with the same dimensions, in `memory`. It is read-only if they are
/// `const`. Throws `Error` if the layout is not strided, or is past a limit.
template <MdspanLike Array>
View view(const Array& array, Memory memory = {}) {
  using Element = detail::ElementOf<Array>;
  constexpr std::size_t kRank = Array::rank();
  static_assert(std::is_trivially_copyable_v<Element>, "Ferry moves bytes, not objects");
  static_assert(kRank <= kMaxRank, "the array has too many dimensions");
  if constexpr (requires { array.is_strided(); }) {
    if (!array.is_strided()) throw Error(Code::unsupported, "the array's layout is not strided");
  }
  Box bounds;
  Point strides;
  if constexpr (kRank != 0) {
    for (std::size_t d = 0; d < kRank; ++d) {
      bounds.lo.push_back(0);
      bounds.extents.push_back(static_cast<std::int64_t>(array.extent(d)));
      strides.push_back(detail::byte_stride(array.stride(d), sizeof(Element), bounds.extents[d]));
    }
  }
  Element* origin = detail::data_of(array);
  if (!bounds.empty()) origin += detail::origin_of(array, std::make_index_sequence<kRank>());
  return {detail::base_at(origin, memory), bounds, sizeof(Element), strides, kScalarOf<Element>};
}

}  // namespace ferry
