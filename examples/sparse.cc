// A domain of several boxes, and a view made of pieces.

#include <vector>

#include "examples/expect.h"
#include "ferry/ferry.h"

int main() {
  ferry::Engine engine;
  std::vector<int> low{0, 1, 2, 3};
  std::vector<int> high{4, 5, 6, 7};
  std::vector<int> result(8, -1);
  const auto whole =
      ferry::View::of_pieces({ferry::view(low.data(), ferry::row_major(4)),
                              ferry::view(high.data(), ferry::row_major(4).starting_at({4}))});

  // Each box is a lower corner and extents. These overlap at point 4, which moves once.
  const ferry::Domain chosen(std::vector<ferry::Box>{{{4}, {2}}, {{0}, {1}}, {{3}, {2}}});
  engine
      .copy(
          {.from = whole, .to = ferry::view(result.data(), ferry::row_major(8)), .domain = chosen})
      .wait()
      .check();
  expect(result == std::vector{0, -1, -1, 3, 4, 5, -1, -1}, "only the domain's points move");
}
