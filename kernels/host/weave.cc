#include "kernels/host/weave.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/host/weave.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/host/moves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ferry::host::HWY_NAMESPACE {
namespace {

#if HWY_TARGET != HWY_SCALAR

/// Moves one vector of each plane. Highway's unaligned accesses allow any address for a lane.
template <class Lane, int Planes, bool Splits>
HWY_INLINE void weave_vectors(std::byte* to, const std::byte* from, std::int64_t plane_stride) {
  const hn::ScalableTag<std::uint8_t> bytes;
  const hn::ScalableTag<Lane> d;
  hn::Vec<decltype(d)> v[Planes];
  if constexpr (Splits) {
    const auto* const groups = reinterpret_cast<const Lane*>(from);
    if constexpr (Planes == 2) hn::LoadInterleaved2(d, groups, v[0], v[1]);
    if constexpr (Planes == 3) hn::LoadInterleaved3(d, groups, v[0], v[1], v[2]);
    if constexpr (Planes == 4) hn::LoadInterleaved4(d, groups, v[0], v[1], v[2], v[3]);
    for (int p = 0; p < Planes; ++p) {
      hn::StoreU(hn::BitCast(bytes, v[p]), bytes, lanes(to + p * plane_stride));
    }
  } else {
    for (int p = 0; p < Planes; ++p) {
      v[p] = hn::BitCast(d, hn::LoadU(bytes, lanes(from + p * plane_stride)));
    }
    auto* const groups = reinterpret_cast<Lane*>(to);
    if constexpr (Planes == 2) hn::StoreInterleaved2(v[0], v[1], d, groups);
    if constexpr (Planes == 3) hn::StoreInterleaved3(v[0], v[1], v[2], d, groups);
    if constexpr (Planes == 4) hn::StoreInterleaved4(v[0], v[1], v[2], v[3], d, groups);
  }
}

/// The last vectors are pulled back to overlap those before.
template <class Lane, int Planes, bool Splits>
void weave(std::byte* to, const std::byte* from, std::int64_t plane_stride, std::int64_t count,
           Conveyor& conveyor) {
  constexpr std::int64_t kTurn = Conveyor::kTurnBytes / Planes / kVector * kVector;
  const std::int64_t bytes = count * std::int64_t{sizeof(Lane)};
  for (std::int64_t next = 0; next < bytes;) {
    const std::int64_t stop = std::min(next + kTurn, bytes);
    conveyor.note((stop - next) * Planes);
    for (; next < stop; next += kVector) {
      const std::int64_t at = std::min(next, bytes - kVector);
      weave_vectors<Lane, Planes, Splits>(to + at * (Splits ? 1 : Planes),
                                          from + at * (Splits ? Planes : 1), plane_stride);
    }
  }
}

template <class Lane, bool Splits>
Weaver weaver_of(std::int64_t planes) {
  constexpr std::int64_t kLanes = kVector / sizeof(Lane);
  if (planes == 2) return {weave<Lane, 2, Splits>, kLanes};
  if (planes == 3) return {weave<Lane, 3, Splits>, kLanes};
  if (planes == 4) return {weave<Lane, 4, Splits>, kLanes};
  return {};
}

#endif

template <bool Splits>
Weaver weaver_for([[maybe_unused]] std::int64_t element, [[maybe_unused]] std::int64_t planes) {
#if HWY_TARGET != HWY_SCALAR
  if (element == 1) return weaver_of<std::uint8_t, Splits>(planes);
  if (element == 2) return weaver_of<std::uint16_t, Splits>(planes);
  if (element == 4) return weaver_of<std::uint32_t, Splits>(planes);
  if (element == 8) return weaver_of<std::uint64_t, Splits>(planes);
#endif
  return {};
}

}  // namespace

Weaver splitter_for(std::int64_t element, std::int64_t planes) {
  return weaver_for<true>(element, planes);
}
Weaver merger_for(std::int64_t element, std::int64_t planes) {
  return weaver_for<false>(element, planes);
}

}  // namespace ferry::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferry::host {

HWY_EXPORT(splitter_for);
HWY_EXPORT(merger_for);

Weaver splitter_for(std::int64_t element, std::int64_t planes) {
  return HWY_DYNAMIC_DISPATCH(splitter_for)(element, planes);
}
Weaver merger_for(std::int64_t element, std::int64_t planes) {
  return HWY_DYNAMIC_DISPATCH(merger_for)(element, planes);
}

}  // namespace ferry::host
#endif
