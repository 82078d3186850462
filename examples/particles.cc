// Uploads an array of structs as one array for each field, and leaves a field behind.

#include <array>
#include <cstdint>
#include <vector>

#include "examples/expect.h"
#include "ferry/ferry.h"

struct Particle {
  std::array<double, 3> position;
  float mass;
  std::uint8_t species;
  std::int64_t id;
};

int main() {
  ferry::Engine engine;
  const ferry::Memory memory = engine.device_count() > 0 ? engine.device(0) : ferry::Engine::host();
  const std::vector<Particle> particles(1000, {{1, 2, 3}, 0.5F, 7, 42});
  const ferry::Shape shape = ferry::row_major(particles.size());

  const auto positions = engine.allocate<std::array<double, 3>>(memory, shape);
  const auto masses = engine.allocate<float>(memory, shape);
  const auto species = engine.allocate<std::uint8_t>(memory, shape);
  const auto layout = ferry::Layout::array_of_structs(shape, &Particle::position, &Particle::mass,
                                                      &Particle::species);
  const ferry::View records = ferry::view(particles.data(), layout);
  const ferry::Event up =
      engine.copy({.from = records, .to = ferry::View::of_fields({positions, masses, species})});

  std::vector<float> back(particles.size());
  engine.copy({.from = masses, .to = ferry::view(back.data(), shape), .after = {up}})
      .wait()
      .check();
  expect(back == std::vector(1000, 0.5F), "the masses are an array of their own");
}
