// Records, arrays and blocks; some fields of a record; fields in separate allocations.

#include <vector>

#include "examples/expect.h"
#include "ferry/ferry.h"

struct Particle {
  double mass;
  float charge;
  char kind;
};

int main() {
  ferry::Engine engine;
  const std::vector<Particle> particles{{1, -1, 'e'}, {1836, 1, 'p'}, {1839, 0, 'n'}};
  const ferry::Shape shape = ferry::column_major(particles.size());
  const auto records = ferry::view(
      particles.data(),
      ferry::Layout::array_of_structs(shape, &Particle::mass, &Particle::charge, &Particle::kind));

  const auto blocks =
      engine.allocate(ferry::Engine::host(), ferry::Layout::blocked(shape, {8, 4, 1}, 8));
  const ferry::Event packed = engine.copy({.from = records, .to = blocks});

  std::vector<char> kinds(3);
  std::vector<double> masses(3);
  const auto columns =
      ferry::View::of_fields({ferry::view(kinds.data(), shape), ferry::view(masses.data(), shape)});
  engine.copy({.from = blocks.fields({2, 0}), .to = columns, .after = {packed}}).wait().check();
  expect(kinds == std::vector{'e', 'p', 'n'} && masses == std::vector<double>{1, 1836, 1839},
         "two fields reach arrays of their own");
}
