#include "ferry/device/reduction.h"
#include "ferry/device/tile.h"
#include "tests/device/user_code.h"

namespace ferry::testing {
namespace {

/// Too large for an atomic, and fed by a smaller type.
struct Moments {
  struct To {
    std::uint32_t count, sum, weighted;
  };
  using From = std::uint16_t;
  static From identity() { return 0; }
  FERRY_HOST_DEVICE static void apply(To& to, const From& from) {
    to = {to.count + 1, to.sum + from, to.weighted + 3U * from};
  }
  FERRY_HOST_DEVICE static void fold(From& to, const From& from) { to += from; }
};

template <class T>
struct SumOfSquares {
  using To = T;
  using From = T;
  static From identity() { return 0; }
  FERRY_HOST_DEVICE static void apply(To& to, const From& from) { to += 1U * from * from; }
  FERRY_HOST_DEVICE static void fold(From& to, const From& from) { to ^= from; }
};

constexpr unsigned kPitch = 9;

__global__ void carry_tile(Window<const int> from, Window<int> to) {
  __shared__ int tile[kPitch * kPitch];
  device::load_tile(tile, from, kPitch);
  if (threadIdx.x + threadIdx.y == 0) {
    const bool by_rows = from.order == Order::row_major;
    for (unsigned i = 0; i < kTileRows * kTileColumns; ++i) {
      const unsigned length = by_rows ? kTileColumns : kTileRows;
      tile[i / length * kPitch + i % length] += 1000;
    }
  }
  device::store_tile(to, tile, kPitch);
}

}  // namespace

std::vector<Reduction> user_reductions() {
  const Reduction moments = device::reduction<Moments>("moments");
  return {moments, moments.fold(), device::reduction<SumOfSquares<std::uint8_t>>("small squares"),
          device::reduction<SumOfSquares<std::uint64_t>>("large squares")};
}

void launch_carry_tile(const Window<const int>& from, const Window<int>& to, unsigned width,
                       unsigned height) {
  hipLaunchKernelGGL(carry_tile, 1, dim3(width, height), 0, nullptr, from, to);
}

}  // namespace ferry::testing
