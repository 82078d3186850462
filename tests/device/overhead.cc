// Times, on the host, what it takes to make a transfer from each of HIP's descriptors, beside
// making the same one from Ferry's own views. Submitting is the same for both, and is left out. On
// the emulation the rows that ask the driver say nothing of a real one. With any argument it makes
// only a few calls.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <vector>

#include "ferry/device/copies.h"
#include "ferry/device/vectors.h"
#include "ferry/ferry.h"

namespace {

using namespace ferry;

struct Way {
  const char* name;
  std::size_t yardstick;  ///< The way that makes the same from views.
  std::function<Transfer()> make;
  double least_microseconds = 1e9;
};

void run(Engine& engine, const hipExtent& extent, int rounds) {
  const Point extents = device::point(extent);
  const Buffer from = engine.allocate<std::byte>(engine.pinned(), column_major(extents));
  const Buffer to = engine.allocate<std::byte>(engine.device(0), column_major(extents));
  const device::Memories known{.from = from.memory(), .to = to.memory()};
  const auto own = [&](const Buffer& array) {
    const Point strides{1, extents[0], extents[0] * extents[1]};
    return view(array.data(), Layout::strided(Box::of(extents), 1, strides), array.memory());
  };
  const auto dense = [](const Buffer& array, const Shape& shape) {
    return view(array.data(), shape, array.memory());
  };

  hipMemcpy3DParms block{};
  block.srcPtr = {from.data(), extent.width, extent.width, extent.height};
  block.dstPtr = {to.data(), extent.width, extent.width, extent.height};
  block.extent = extent;
  block.kind = hipMemcpyHostToDevice;
  std::vector<std::byte> unpinned(from.size());
  hipMemcpy3DParms pageable = block;
  pageable.srcPtr.ptr = unpinned.data();
  hip_Memcpy2D plane{};
  plane.srcMemoryType = hipMemoryTypeHost;
  plane.dstMemoryType = hipMemoryTypeDevice;
  plane.srcHost = from.data();
  plane.dstDevice = reinterpret_cast<decltype(plane.dstDevice)>(to.data());
  plane.srcPitch = plane.dstPitch = plane.WidthInBytes = extent.width;
  plane.Height = extent.height * extent.depth;
  const auto plainly = [&](const device::Locator& where) {
    return device::memcpy_2d(where, to.data(), extent.width, from.data(), extent.width,
                             extent.width, plane.Height);
  };

  std::vector<Way> ways{
      {"copy, strided views", 0, [&] { return Transfer{.from = own(from), .to = own(to)}; }},
      {"memcpy_3d, memories given", 0, [&] { return device::memcpy_3d(known, block); }},
      {"memcpy_2d, memories given", 0, [&] { return plainly(known); }},
      {"hip_Memcpy2D, memories given", 0, [&] { return device::memcpy_2d(known, plane); }},
      {"memcpy_3d, driver asked", 0, [&] { return device::memcpy_3d(engine, block); }},
      {"memcpy_2d, driver asked", 0, [&] { return plainly(engine); }},
      {"hip_Memcpy2D, driver asked", 0, [&] { return device::memcpy_2d(engine, plane); }},
      {"memcpy_3d, asked, pageable", 0, [&] { return device::memcpy_3d(engine, pageable); }},
      {"fill, strided view", 8,
       [&] { return Transfer{.from = constant(std::byte{1}), .to = own(to)}; }},
      {"memset_3d, memory given", 8,
       [&] { return device::memset_3d(known, block.dstPtr, 1, extent); }},
      {"memset_3d, driver asked", 8,
       [&] { return device::memset_3d(engine, block.dstPtr, 1, extent); }},
      {"copy, dense views", 11,
       [&] {
         return Transfer{.from = dense(from, column_major(extents)),
                         .to = dense(to, column_major(extents))};
       }},
      {"vector types", 11, [&] {
         return Transfer{.from = dense(from, device::shape(extent)),
                         .to = dense(to, device::shape(extent))};
       }}};

  // The ways take turns, so that a change in the machine's speed falls on all of them.
  constexpr int kCalls = 500;
  for (int round = 0; round < rounds; ++round) {
    for (Way& way : ways) {
      const auto start = std::chrono::steady_clock::now();
      for (int call = 0; call < kCalls; ++call) way.make();
      const std::chrono::duration<double, std::micro> spent =
          std::chrono::steady_clock::now() - start;
      way.least_microseconds = std::min(way.least_microseconds, spent.count() / kCalls);
    }
  }
  std::printf("\n%zu x %zu x %zu bytes: microseconds, and over views\n", extent.width,
              extent.height, extent.depth);
  for (const Way& way : ways) {
    engine.submit(way.make()).wait().check();
    std::printf("  %-30s %8.3f %+8.3f\n", way.name, way.least_microseconds,
                way.least_microseconds - ways[way.yardstick].least_microseconds);
  }
}

}  // namespace

int main(int count, char** /*arguments*/) try {
  Engine engine({.plugins = std::vector<std::string>{FERRY_HIP_PLUGIN}});
  for (const hipExtent& extent : {hipExtent{16, 2, 2}, {1024, 128, 8}}) {
    run(engine, extent, count > 1 ? 1 : 100);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
