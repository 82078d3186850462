// A copy that was written for hipMemcpy3D, and then what that call cannot do.

#include <numeric>
#include <vector>

#include "examples/expect.h"
#include "ferry/device/copies.h"
#include "ferry/device/vectors.h"
#include "ferry/ferry.h"

/// Arguments name plugins to load in place of the usual ones.
int main(int count, char** arguments) {
  ferry::EngineOptions options;
  if (count > 1) options.plugins.emplace(arguments + 1, arguments + count);
  ferry::Engine engine(options);
  std::vector<float> values(4 * 3 * 2);
  std::iota(values.begin(), values.end(), 1.0F);

  const hipExtent whole{6 * sizeof(float), 5, 4};
  hipPitchedPtr cube{};
  expect(hipMalloc3D(&cube, whole) == hipSuccess, "the device has room");

  hipMemcpy3DParms copy{};
  copy.srcPtr = {values.data(), 4 * sizeof(float), 4, 3};
  copy.dstPtr = cube;
  copy.dstPos = {sizeof(float), 1, 1};
  copy.extent = {4 * sizeof(float), 3, 2};
  copy.kind = hipMemcpyHostToDevice;

  const ferry::Event cleared = engine.submit(ferry::device::memset_3d(engine, cube, 0, whole));
  ferry::Transfer upload = ferry::device::memcpy_3d(engine, copy);
  upload.after = {cleared};
  engine.submit(upload).wait().check();

  // The same again, with no question to the driver.
  const ferry::device::Memories known{.from = engine.host(), .to = engine.device(0)};
  engine.submit(ferry::device::memcpy_3d(known, copy)).wait().check();

  const ferry::View cells = ferry::device::view<float>(engine, cube, whole);
  const ferry::View corner = cells.crop(ferry::device::box(int3{0, 1, 1}, dim3(2, 2, 2)));
  std::vector<float> turned(8);
  const ferry::View z_fastest = ferry::view(turned.data(), ferry::row_major(2, 2, 2));
  engine.copy({.from = corner, .to = z_fastest}).wait().check();

  expect(turned == std::vector<float>{0, 0, 0, 0, 1, 13, 5, 17},
         "the block lies one cell in from each face");
  expect(hipFree(cube.ptr) == hipSuccess, "the array is freed");
}
