#pragma once

#include <concepts>
#include <cstdint>
#include <string>

#include "ferry/status.h"

namespace ferry::detail {

/// Another library's stride, which counts elements, in bytes.
template <std::integral Stride>
std::int64_t byte_stride(Stride stride, std::int64_t element_size, std::int64_t extent) {
  std::int64_t bytes = 0;
  if (!__builtin_mul_overflow(stride, element_size, &bytes)) [[likely]] {
    return bytes;
  }
  // Libraries put any number on a dimension along which nothing steps.
  if (extent <= 1) return 0;
  throw Error(Code::limit_exceeded, "a stride of " + std::to_string(stride) + " elements of " +
                                        std::to_string(element_size) +
                                        " bytes overflows the limit of 2^60 bytes");
}

}  // namespace ferry::detail
