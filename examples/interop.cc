// Views of a standard container, of an mdspan-like array and of DLPack tensors.

#include <array>
#include <vector>

#include "examples/expect.h"
#include "ferry/ferry.h"
#include "ferry/interop/dlpack.h"
#include "ferry/interop/mdspan.h"
#include "ferry/interop/span.h"

/// Stands in for a `std::mdspan` with `layout_left`.
struct Matrix {
  static constexpr std::size_t rank() { return 2; }
  std::size_t extent(std::size_t dimension) const { return dimension == 0 ? rows : columns; }
  std::size_t stride(std::size_t dimension) const { return dimension == 0 ? 1 : rows; }
  float* data_handle() const { return first; }

  float* first;
  std::size_t rows;
  std::size_t columns;
};

int main() {
  ferry::Engine engine;
  const std::vector<float> rows{1, 2, 3, 4, 5, 6};
  std::vector<float> columns(6);
  const Matrix matrix{columns.data(), 2, 3};

  const ferry::Event transposed =
      engine.copy({.from = ferry::view(rows, ferry::row_major(2, 3)), .to = ferry::view(matrix)});
  transposed.wait().check();
  expect(columns == std::vector<float>{1, 4, 2, 5, 3, 6}, "the matrix holds the rows");

  std::array<float, 6> values{};
  std::array<std::int64_t, 2> shape{2, 3};
  const DLTensor tensor{values.data(), {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape.data(), nullptr, 0};
  engine.copy({.from = ferry::view(matrix), .to = ferry::view(tensor, engine)}).wait().check();

  auto* managed = new DLManagedTensor{tensor, nullptr, [](DLManagedTensor* self) { delete self; }};
  const ferry::Buffer owned = ferry::adopt(managed, engine);
  engine.reduce({.from = ferry::constant(10.0F), .to = owned, .with = ferry::sum<float>()})
      .wait()
      .check();
  expect(values == std::array<float, 6>{11, 12, 13, 14, 15, 16}, "the tensor holds the sums");
}
