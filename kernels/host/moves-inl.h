// Moves of bytes at the width of one Highway target. Included once for each target.

#if defined(FERRY_KERNELS_HOST_MOVES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FERRY_KERNELS_HOST_MOVES_INL_H
#undef FERRY_KERNELS_HOST_MOVES_INL_H
#else
#define FERRY_KERNELS_HOST_MOVES_INL_H
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "kernels/host/seam.h"
#include "kernels/host/shapes.h"

HWY_BEFORE_NAMESPACE();
namespace ferry::host::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Bytes in the widest vector; 1 on the scalar target.
inline constexpr std::int64_t kVector = HWY_LANES(std::uint8_t);

HWY_INLINE std::uint8_t* lanes(std::byte* address) {
  return reinterpret_cast<std::uint8_t*>(address);
}
HWY_INLINE const std::uint8_t* lanes(const std::byte* address) {
  return reinterpret_cast<const std::uint8_t*>(address);
}

/// Moves `Bytes` bytes, a power of two.
template <std::int64_t Bytes>
HWY_INLINE void move_fixed(std::byte* to, const std::byte* from) {
  if constexpr (Bytes <= 16 || kVector <= 16) {
    std::memcpy(to, from, Bytes);
  } else {
    const hn::CappedTag<std::uint8_t, Bytes> d;
    for (std::int64_t at = 0; at < Bytes; at += kVector) {
      hn::StoreU(hn::LoadU(d, lanes(from + at)), d, lanes(to + at));
    }
  }
}

/// Moves from `Bytes` to twice as many bytes, as two moves that may overlap.
template <std::int64_t Bytes>
HWY_INLINE void move_ends(std::byte* to, const std::byte* from, std::int64_t bytes) {
  move_fixed<Bytes>(to, from);
  move_fixed<Bytes>(to + bytes - Bytes, from + bytes - Bytes);
}

/// Moves up to a line, and touches nothing beyond.
HWY_INLINE void move_short(std::byte* to, const std::byte* from, std::int64_t bytes) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  const hn::ScalableTag<std::uint8_t> d;
  const auto mask = hn::FirstN(d, bytes);
  hn::BlendedStore(hn::MaskedLoad(mask, d, lanes(from)), mask, d, lanes(to));
#else
  if (bytes >= 32) return move_ends<32>(to, from, bytes);
  if (bytes >= 16) return move_ends<16>(to, from, bytes);
  if (bytes >= 8) return move_ends<8>(to, from, bytes);
  if (bytes >= 4) return move_ends<4>(to, from, bytes);
  if (bytes >= 2) return move_ends<2>(to, from, bytes);
  if (bytes == 1) *to = *from;
#endif
}

/// Moves at least a line, with aligned stores between the ends.
HWY_INLINE void move_long(std::byte* to, const std::byte* from, std::int64_t bytes) {
  move_fixed<kLine>(to, from);
  for (std::int64_t at = kLine - past_line(to); at < bytes - kLine; at += kLine) {
    move_fixed<kLine>(to + at, from + at);
  }
  move_fixed<kLine>(to + bytes - kLine, from + bytes - kLine);
}

HWY_INLINE void move_any(std::byte* to, const std::byte* from, std::int64_t bytes) {
  if (bytes <= kLine) return move_short(to, from, bytes);
  move_long(to, from, bytes);
}

/// Writes one aligned line past the caches.
HWY_INLINE void stream_line(std::byte* to, const std::byte* from) {
  if constexpr (kVector < 16) {
    std::memcpy(to, from, kLine);
  } else {
    const hn::ScalableTag<std::uint8_t> d;
    for (std::int64_t at = 0; at < kLine; at += kVector) {
      hn::Stream(hn::LoadU(d, lanes(from + at)), d, lanes(to + at));
    }
  }
}

/// Streams the whole lines of a run, and leaves its end in `seam`. Calls `each_line(offset)` on the
/// way, for the caller to prefetch.
template <class EachLine>
HWY_INLINE void stream_run(std::byte* to, const std::byte* from, std::int64_t bytes, Seam& seam,
                           EachLine&& each_line) {
  if (HWY_UNLIKELY(bytes < kLine)) return move_short(to, from, bytes);
  std::int64_t at = until_line(to);
  if (seam.end == to) {
    alignas(kLine) std::byte joint[2 * kLine];
    move_fixed<kLine>(joint, seam.last.data());
    move_fixed<kLine>(joint + kLine, from);
    stream_line(to + at - kLine, joint + at);
    each_line(at - kLine);
  } else {
    seam.close();
    if (at != 0) move_short(to, from, at);
  }
  for (; at + kLine <= bytes; at += kLine) {
    each_line(at);
    stream_line(to + at, from + at);
  }
  seam.end = at == bytes ? nullptr : to + bytes;
  if (at != bytes) move_fixed<kLine>(seam.last.data(), from + bytes - kLine);
}

}  // namespace ferry::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
