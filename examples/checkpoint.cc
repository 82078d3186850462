// Saves the interior of a GPU's array to a file, and reads one plane of it back.

#include <filesystem>
#include <vector>

#include "examples/expect.h"
#include "ferry/ferry.h"
#include "ferry/file.h"

int main() {
  ferry::Engine engine;
  const ferry::Memory memory = engine.device_count() > 0 ? engine.device(0) : ferry::Engine::host();
  const auto grid = engine.allocate<double>(memory, ferry::row_major(66, 66, 66));
  const ferry::Event computed = engine.fill({.from = ferry::constant(2.5), .to = grid});

  const ferry::Shape shape = ferry::row_major(64, 64, 64);
  const ferry::Buffer file =
      ferry::create_file(engine, "interior.bin", sizeof(double) * 64 * 64 * 64);
  const ferry::View stored = file.view<double>(shape);
  const ferry::Event written = engine.copy(
      {.from = grid.slice({1, 65}, {1, 65}, {1, 65}), .to = stored, .after = {computed}});
  ferry::flush_file(engine, file, {written}).wait().check();

  std::vector<double> plane(4096);
  const ferry::Buffer saved = ferry::open_file(engine, "interior.bin");
  engine
      .copy({.from = saved.view<double>(shape).slice({0, 64}, {0, 64}, {7, 8}),
             .to = ferry::view(plane.data(), ferry::row_major(64, 64, 1))})
      .wait()
      .check();
  std::filesystem::remove("interior.bin");
  expect(plane == std::vector(4096, 2.5), "the plane comes back from the file");
}
