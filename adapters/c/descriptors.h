#pragma once

// The plain descriptors of the C API, as the values of the C++ one.

#include "adapters/c/handles.h"

namespace ferry::c {

inline Point point_of(const std::int64_t* numbers, std::size_t rank, const char* name) {
  return list(numbers, rank, name, kMaxRank);
}

inline Box box_of(const FerryBox& box) {
  const auto extents = list(box.extents, box.rank, "extents", kMaxRank);
  Box made;
  for (std::size_t d = 0; d < box.rank; ++d) {
    made.lo.push_back(box.lo != nullptr ? box.lo[d] : 0);
    made.extents.push_back(extents[d]);
  }
  return made;
}

inline Scalar scalar_of(FerryScalar scalar) { return choice(scalar, Scalar::float64, "scalar"); }

inline std::span<const std::byte> bytes_of(const void* bytes, std::size_t size, const char* name) {
  return list(static_cast<const std::byte*>(bytes), size, name, kMaxConstantBytes);
}

Shape shape_of(const FerryShape& shape);
Base base_of(const FerryBase& base);
View view_of(const FerryArray& array);
/// Refuses a handle that goes through indices or holds its own bytes.
const View& view_of(const FerryView* view, const char* name);

}  // namespace ferry::c
