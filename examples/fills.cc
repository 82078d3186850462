// Constants of any type, on part of an array and through indices.

#include <vector>

#include "examples/expect.h"
#include "ferry/ferry.h"

struct Colour {
  unsigned char red, green, blue;
};

int main() {
  ferry::Engine engine;
  std::vector<Colour> pixels(16);
  const auto image = ferry::view(pixels.data(), ferry::row_major(4, 4));
  const auto orange = ferry::constant(Colour{255, 128, 0});

  engine.fill({.from = orange, .to = image.slice({1, 3}, {1, 3})}).wait().check();
  expect(pixels[5].green == 128 && pixels[4].green == 0, "the middle is orange");

  engine.fill({.from = orange, .to = image.at(ferry::index_list({3}))}).wait().check();
  expect(pixels[12].red == 255 && pixels[15].red == 255, "and so is the last row");
}
