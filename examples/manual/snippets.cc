// The manual's short snippets, each with the names that it takes for granted.

#include <cstdint>
#include <fstream>
#include <vector>

#include "ferry/ferry.h"

namespace manual {

struct Colour {
  std::uint8_t red;
  std::uint8_t green;
  std::uint8_t blue;
};

// The manual shows them as they are laid out here.
// clang-format off

void readme(double* host_pointer, const ferry::View& points, const ferry::View& samples) {
  ferry::Engine engine;
  auto grid = ferry::view(host_pointer, ferry::row_major(512, 512, 512));
  auto cube = engine.allocate<double>(engine.device(0), ferry::column_major(510, 510, 510));

  ferry::Event up = engine.copy({.from = grid.slice({1, 511}, {1, 511}, {1, 511}), .to = cube});
  ferry::Event picked = engine.copy({.from = cube.at(points), .to = samples, .after = {up}});
  picked.then([](const ferry::Status& status) { status.check(); });
}

void views(ferry::Engine& engine, double* pointer, float* device_pointer, int n) {
  auto grid = ferry::view(pointer, ferry::row_major(512, 512, 512));  // the last is fastest
  auto cube = engine.allocate<double>(engine.device(0), ferry::column_major(510, 510, 510));
  auto mine = ferry::view(device_pointer, ferry::row_major(n), engine.locate(device_pointer));
  engine.copy({.from = grid.slice({1, 511}, {1, 511}, {1, 511}), .to = cube});
}

void fields(ferry::Engine& engine, const ferry::View& particles, const ferry::View& columns,
            const ferry::View& heights) {
  engine.copy({.from = particles.fields({2, 0}), .to = columns});  // some fields, in a new order
  engine.copy({.from = particles.field(0).subfield(8, 8), .to = heights});  // part of a field
}

void sparse(ferry::Engine& engine, const std::vector<ferry::Box>& boxes,
            const ferry::View& old_grid, const ferry::View& new_grid) {
  const ferry::Domain active(boxes);
  engine.copy({.from = old_grid, .to = new_grid, .domain = active});
}

void fill(ferry::Engine& engine, const ferry::View& image) {
  engine.fill({.from = ferry::constant(Colour{255, 128, 0}), .to = image.slice({1, 3}, {1, 3})});
}

void reduce(ferry::Engine& engine, const ferry::View& forces, const ferry::View& totals) {
  engine.reduce({.from = forces, .to = totals, .with = ferry::sum<double>()});
}

void index(ferry::Engine& engine, const ferry::View& cube, const ferry::View& points,
           const ferry::View& samples, const ferry::View& rows, const ferry::View& table,
           const ferry::View& ids, const ferry::View& a, const ferry::View& b,
           const ferry::View& i, const ferry::View& j, const ferry::View& values,
           const ferry::View& owners, const ferry::View& cells, const ferry::View& ranges,
           std::int64_t count, const ferry::View& out, const ferry::View& two) {
  engine.copy({.from = cube.at(points), .to = samples});                    // gather
  engine.copy({.from = rows, .to = table.at(ids), .unique = true});         // scatter of whole rows
  engine.copy({.from = a.at(i), .to = b.at(j)});                            // both
  engine.copy({.from = values.at(owners.at(cells)), .to = out});            // chained
  engine.copy({.from = values.at_ranges(ranges, count), .to = out});        // inclusive ranges
  engine.copy({.from = table.at(ferry::index_list({7, 2})), .to = two});    // passed by value
}

void late(ferry::Engine& engine, const ferry::View& particles, const ferry::View& selected,
          const ferry::View& outbox, const ferry::View& count_on_device,
          const ferry::Event& selection) {
  engine.copy({.from = particles.at(selected), .to = outbox, .after = {selection},
               .late = ferry::late({.count = count_on_device})});
}

void prepare(ferry::Engine& engine, const std::vector<ferry::Transfer>& faces,
             const ferry::View& even, const ferry::View& odd, const ferry::Event& computed) {
  const ferry::Prepared halo = engine.prepare(faces);
  engine.post(halo, {.rebase = {{.prepared = even, .now = odd}}, .after = {computed}});
}

void queue(ferry::Engine& engine, const ferry::View& input, const ferry::View& scratch,
           const ferry::View& totals) {
  ferry::Queue queue(engine);
  queue.submit({.from = input, .to = scratch});
  queue.submit({.from = scratch, .to = totals, .with = ferry::sum<float>()});
  queue.wait().check();
}

void trace(const ferry::View& halo, const ferry::View& ghosts) {
  ferry::Engine engine({.traced_transfers = 10'000});
  engine.copy({.from = halo, .to = ghosts, .name = "east halo"}).wait().check();
  std::ofstream("run.json") << engine.trace();
}

// clang-format on

}  // namespace manual
