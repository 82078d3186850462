// Views that slice, flip and step, and a copy whose sides overlap.

#include <vector>

#include "examples/expect.h"
#include "ferry/ferry.h"

int main() {
  ferry::Engine engine;
  std::vector<int> values{1, 2, 3, 4, 5, 6, 7, 8, 9};
  std::vector<int> result(3);
  const auto matrix = ferry::view(values.data(), ferry::row_major(3, 3));
  const auto line = ferry::view(result.data(), ferry::row_major(3));

  // Point i of the new view is point (i, 2 - i) of the matrix.
  const auto antidiagonal =
      matrix.remap(ferry::Box::of({3}), {.matrix = {{1}, {-1}}, .offset = {0, 2}});
  engine.copy({.from = antidiagonal, .to = line}).wait().check();
  expect(result == std::vector{3, 5, 7}, "an affine map picks the antidiagonal");

  engine.copy({.from = line.flip(0), .to = line}).wait().check();
  expect(result == std::vector{7, 5, 3}, "the source behaves as if it were read first");

  const ferry::Transfer transpose{.from = matrix.permute({1, 0}), .to = matrix};
  std::cout << engine.explain(transpose);
  engine.copy(transpose).wait().check();
  expect(values == std::vector{1, 4, 7, 2, 5, 8, 3, 6, 9}, "a matrix transposes in place");
}
