#pragma once

#include <array>
#include <cstddef>

namespace ferry::test {

/// The part of `std::mdspan`'s interface that Ferry uses, for libraries that predate it.
template <class T, std::size_t Rank, class Index = std::size_t>
struct StridedArray {
  using reference = T&;

  static constexpr std::size_t rank() { return Rank; }
  Index extent(std::size_t dimension) const { return extents.at(dimension); }
  Index stride(std::size_t dimension) const requires(Rank > 0) { return strides.at(dimension); }
  T* data_handle() const { return first; }

  T* first = nullptr;
  std::array<Index, Rank> extents{};
  std::array<Index, Rank> strides{};
};

}  // namespace ferry::test
