// Built-in reductions, a histogram, and a reduction of one's own.

#include <algorithm>
#include <cmath>
#include <vector>

#include "examples/expect.h"
#include "ferry/ferry.h"

struct LargestMagnitude {
  using To = double;
  using From = float;
  static From identity() { return 0; }
  static void apply(To& to, const From& from) { to = std::max<To>(to, std::abs(from)); }
  static void fold(From& to, const From& from) { to = std::max(std::abs(to), std::abs(from)); }
};

int main() {
  ferry::Engine engine;
  std::vector<int> counts(3);
  const auto bins = ferry::view(counts.data(), ferry::row_major(3));
  engine
      .reduce({.from = ferry::constant(1),
               .to = bins.at(ferry::index_list({2, 0, 2, 2})),
               .with = ferry::sum<int>()})
      .wait()
      .check();
  expect(counts == std::vector{1, 0, 3}, "repeated indices all count");

  // With a stride of 0, every point of the destination is the same number.
  const std::vector<float> errors{0.5F, -2, 1};
  double worst = 0;
  engine
      .reduce({.from = ferry::view(errors.data(), ferry::row_major(3)),
               .to = ferry::view(&worst, ferry::Layout::strided(ferry::Box::of({3}), 8, {0})),
               .with = ferry::host_reduction<LargestMagnitude>("largest magnitude")})
      .wait()
      .check();
  expect(worst == 2, "three floats reduce into one double");
}
