// Cuts the interior out of a grid, transposes it onto a GPU if there is one, and samples it there.

#include <numeric>
#include <vector>

#include "examples/expect.h"
#include "ferry/ferry.h"

int main() {
  std::vector<double> values(std::size_t{64} * 64 * 64);
  std::iota(values.begin(), values.end(), 0);
  const std::vector<std::array<int, 3>> points{{0, 0, 0}, {1, 2, 3}};
  std::vector<double> samples(2);

  ferry::Engine engine;
  const ferry::Memory fast = engine.device_count() != 0 ? engine.device(0) : ferry::Engine::host();
  const auto grid = ferry::view(values.data(), ferry::row_major(64, 64, 64));
  const auto cube = engine.allocate<double>(fast, ferry::column_major(62, 62, 62));

  const ferry::Event up = engine.copy({.from = grid.slice({1, 63}, {1, 63}, {1, 63}), .to = cube});
  const ferry::Event picked = engine.copy({.from = cube.at(ferry::index_list(points)),
                                           .to = ferry::view(samples.data(), ferry::row_major(2)),
                                           .after = {up}});
  picked.wait().check();

  expect(samples == std::vector<double>{4161, 8388},
         "the samples are grid[1][1][1] and grid[2][3][4]");
}
