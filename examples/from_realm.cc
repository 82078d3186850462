// What a Realm copy over an index space looks like in Ferry's own calls.

#include "examples/expect.h"
#include "ferry/ferry.h"

int main() {
  ferry::Engine engine;

  // Two instances over Rect<2>({-1, -1}, {64, 64}), with a double and a float at each point.
  const ferry::Shape shape = ferry::column_major(66, 66).starting_at({-1, -1});
  const ferry::Buffer records =
      engine.allocate(engine.host(), ferry::Layout::array_of_structs(shape, {8, 4}));
  const ferry::Buffer arrays =
      engine.allocate(engine.host(), ferry::Layout::struct_of_arrays(shape, {8, 4}));

  // Rect<2>({0, 0}, {63, 63}), as a lower corner and extents.
  const ferry::Box interior{{0, 0}, {64, 64}};
  const ferry::Event filled = engine.fill({.from = ferry::constant(2.5), .to = records.field(0)});
  const ferry::Event copied = engine.copy(
      {.from = records.field(0), .to = arrays.field(0), .domain = interior, .after = {filled}});
  copied.wait().check();

  expect(arrays.data<double>()[1 + 66] == 2.5, "the point (0, 0) has moved");
}
