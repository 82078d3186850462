// A tile that slides over an image and off its edge.

#include <vector>

#include "examples/expect.h"
#include "ferry/ferry.h"

int main() {
  ferry::Engine engine;
  std::vector<int> image{1, 2, 3, 4, 5, 6};
  std::vector<int> tile(4);
  ferry::Window<int> window{.base = image.data(),
                            .rows = 2,
                            .columns = 3,
                            .pitch = 3 * sizeof(int),
                            .tile_rows = 2,
                            .tile_columns = 2};
  const auto out = ferry::view(tile.data(), ferry::row_major(2, 2));

  engine.copy({.from = window, .to = out}).wait().check();
  expect(tile == std::vector{1, 2, 4, 5}, "the first tile");
  window.column += 2;
  engine.copy({.from = window, .to = out}).wait().check();
  expect(tile == std::vector{3, 0, 6, 0}, "outside the image, it reads zeros");
  engine.fill({.from = ferry::constant(9), .to = window}).wait().check();
  expect(image == std::vector{1, 2, 9, 4, 5, 9}, "and writes there are dropped");
}
