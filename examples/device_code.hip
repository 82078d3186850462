// A kernel that works on a window's tile, and a reduction of one's own that runs on the GPU.

#include <string>
#include <vector>

#include "examples/expect.h"
#include "ferry/device/reduction.h"
#include "ferry/device/tile.h"
#include "ferry/ferry.h"

namespace {

constexpr int kSide = 4;

__global__ void shift(ferry::Window<int> from, ferry::Window<int> to) {
  __shared__ int tile[kSide * kSide];
  ferry::device::load_tile(tile, from);
  ferry::device::store_tile(to, tile);
}

struct SumOfTens {
  using To = int;
  using From = int;
  static From identity() { return 0; }
  FERRY_HOST_DEVICE static void apply(To& to, const From& from) { to += 10 * from; }
  FERRY_HOST_DEVICE static void fold(From& to, const From& from) { to += from; }
};

}  // namespace

/// Arguments name plugins to load in place of the usual ones.
int main(int count, char** arguments) {
  ferry::EngineOptions options;
  if (count > 1) options.plugins.emplace(arguments + 1, arguments + count);
  ferry::Engine engine(options);
  std::vector<int> values{1, 2, 3, 4};
  const auto host = ferry::view(values.data(), ferry::row_major(2, 2));
  const auto image = engine.allocate<int>(engine.device(0), ferry::row_major(2, 2));
  engine.copy({.from = host, .to = image}).wait().check();

  const ferry::Window<int> to{.base = image.data<int>(),
                              .memory = image.memory(),
                              .rows = 2,
                              .columns = 2,
                              .pitch = 2 * sizeof(int),
                              .tile_rows = kSide,
                              .tile_columns = kSide};
  ferry::Window<int> from = to;
  from.column = -1;
  hipLaunchKernelGGL(shift, 1, 64, 0, nullptr, from, to);
  expect(hipDeviceSynchronize() == hipSuccess, "the kernel ran");

  const ferry::Reduction tens = ferry::device::reduction<SumOfTens>("sum of tens");
  const ferry::Event added = engine.reduce({.from = host, .to = image, .with = tens});
  engine.copy({.from = image, .to = host, .after = {added}}).wait().check();
  expect(values == std::vector{10, 21, 30, 43},
         "the image moved right, and gained ten times itself");
}
