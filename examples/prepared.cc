// A periodic halo exchange, planned once and posted on either of two grids.

#include <vector>

#include "examples/expect.h"
#include "ferry/ferry.h"

int main() {
  ferry::Engine engine;
  std::vector<int> even{0, 1, 2, 3, 0};
  std::vector<int> odd{0, 4, 5, 6, 0};
  const ferry::Shape shape = ferry::row_major(5).starting_at({-1});
  const auto grid = ferry::view(even.data(), shape);

  const ferry::Prepared halo =
      engine.prepare({{.from = grid.slice({2, 3}), .to = grid.slice({-1, 0})},
                      {.from = grid.slice({0, 1}), .to = grid.slice({3, 4})}});
  engine.post(halo).wait().check();
  engine.post(halo, {.rebase = {{.prepared = grid, .now = ferry::view(odd.data(), shape)}}})
      .wait()
      .check();
  expect(even == std::vector{3, 1, 2, 3, 1} && odd == std::vector{6, 4, 5, 6, 4},
         "both grids have their halos");
}
