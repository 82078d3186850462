#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/host/conveyor.h"

namespace ferry::host {

/// A matrix whose rows lie anywhere in the source and whose columns lie anywhere in the
/// destination. Element (i, j) goes from `from + row_offsets[i] + j * from_step` to
/// `to + column_offsets[j] + i * to_step`.
struct Matrix {
  std::byte* to = nullptr;
  const std::byte* from = nullptr;
  const std::int64_t* row_offsets = nullptr;
  const std::int64_t* column_offsets = nullptr;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t element = 0;
  std::int64_t from_step = 0;
  std::int64_t to_step = 0;
};

/// Moves a matrix, keeping a conveyor going.
using TransposeKernel = void (*)(const Matrix& matrix, Conveyor& conveyor);

struct Transposer {
  TransposeKernel kernel = nullptr;
  /// The fewest rows and columns that it takes: the side of the square that it holds in registers.
  std::int64_t side = 1;
};

/// The best kernel for matrices with these steps and at least `least` rows and columns.
Transposer transposer_for(std::int64_t element, std::int64_t from_step, std::int64_t to_step,
                          std::int64_t least);

}  // namespace ferry::host
