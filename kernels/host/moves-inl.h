// Moves of bytes at the width of one Highway target. Included once for each target.

#if defined(FERRY_KERNELS_HOST_MOVES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FERRY_KERNELS_HOST_MOVES_INL_H
#undef FERRY_KERNELS_HOST_MOVES_INL_H
#else
#define FERRY_KERNELS_HOST_MOVES_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "kernels/host/seam.h"
#include "kernels/host/shapes.h"

// Whether this target can mask and permute single bytes across a whole line.
#undef FERRY_BYTE_MASKS
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
#define FERRY_BYTE_MASKS 1
#else
#define FERRY_BYTE_MASKS 0
#endif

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

/// Moves up to `Most` bytes, and touches nothing beyond. A masked move may still wait for all the
/// lines under its vector, so it pays to name a low bound.
template <std::size_t Most = kLine>
HWY_INLINE void move_short(std::byte* to, const std::byte* from, std::int64_t bytes) {
#if FERRY_BYTE_MASKS
  const hn::CappedTag<std::uint8_t, Most> d;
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

/// The same for bytes within one line of the destination, with a store that lies in that line. One
/// that reached into the next would have that read from memory, though it is about to be streamed.
HWY_INLINE void move_within_line(std::byte* to, const std::byte* from, std::int64_t bytes) {
#if FERRY_BYTE_MASKS
  const hn::ScalableTag<std::uint8_t> d;
  const std::int64_t skipped = past_line(to);
  const auto mask = hn::AndNot(hn::FirstN(d, skipped), hn::FirstN(d, skipped + bytes));
  hn::BlendedStore(hn::MaskedLoad(mask, d, lanes(displaced(from, -skipped))), mask, d,
                   lanes(displaced(to, -skipped)));
#else
  move_short(to, from, bytes);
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

/// The same, starting from the end.
HWY_INLINE void move_backward(std::byte* to, const std::byte* from, std::int64_t bytes) {
  const auto move_line = [&](std::int64_t at) HWY_ATTR {
    constexpr std::int64_t kStep = std::max(kVector, kBlock);
    for (std::int64_t end = kLine; end > 0; end -= kStep) {
      move_fixed<kStep>(to + at + end - kStep, from + at + end - kStep);
    }
  };
  move_line(bytes - kLine);
  for (std::int64_t at = bytes - kLine - 1 - past_line(to + bytes - 1); at > 0; at -= kLine) {
    move_line(at);
  }
  move_line(0);
}

/// Runs longer than this are better moved by a loop of their own length.
inline constexpr std::int64_t kMostEvenBytes = 8 * kLine;

/// Moves `bytes`, in as many steps as `most` would take. Among runs of many lengths, the repeated
/// moves cost less than a mispredicted loop does.
HWY_INLINE void move_up_to(std::byte* to, const std::byte* from, std::int64_t bytes,
                           std::int64_t most) {
  constexpr std::int64_t kStep = 32;
  if (most <= 16) return move_short<16>(to, from, bytes);
  if (bytes < kStep || most <= kStep) return move_short<kStep>(to, from, bytes);
  for (std::int64_t next = 0; next < most; next += kStep) {
    const std::int64_t at = std::min(next, bytes - kStep);
    move_fixed<kStep>(to + at, from + at);
  }
}

/// Moves a run of at most `most` bytes.
HWY_INLINE void move_any(std::byte* to, const std::byte* from, std::int64_t bytes,
                         std::int64_t most) {
  if (most <= kMostEvenBytes) return move_up_to(to, from, bytes, most);
  bytes <= kLine ? move_short(to, from, bytes) : move_long(to, from, bytes);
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

/// Writes a run, of a line or more, up to its first line boundary. Returns how far that is.
HWY_INLINE std::int64_t start_run(std::byte* to, const std::byte* from, Seam& seam) {
  const std::int64_t head = until_line(to);
  if (seam.end == to) {
    alignas(kLine) std::byte joint[2 * kLine];
    move_fixed<kLine>(joint, seam.last.data());
    move_fixed<kLine>(joint + kLine, from);
    stream_line(to + head - kLine, joint + head);
  } else {
    seam.close();
    if (head != 0) move_within_line(to, from, head);
  }
  return head;
}

/// Leaves what follows the last line boundary of such a run in its seam.
HWY_INLINE void end_run(std::byte* to_end, const std::byte* from_end, Seam& seam) {
  seam.end = past_line(to_end) == 0 ? nullptr : to_end;
  if (seam.end != nullptr) move_fixed<kLine>(seam.last.data(), from_end - kLine);
}

/// Streams the whole lines of a run, and prefetches as much `ahead` bytes on in the source.
HWY_INLINE void stream_run(std::byte* to, const std::byte* from, std::int64_t bytes,
                           std::int64_t ahead, Seam& seam) {
  if (HWY_UNLIKELY(bytes < kLine)) return move_short(to, from, bytes);
  prefetch(displaced(from, ahead));
  std::int64_t at = start_run(to, from, seam);
  for (; at + kLine <= bytes; at += kLine) {
    prefetch(displaced(from, ahead + at + kLine - 1));
    stream_line(to + at, from + at);
  }
  prefetch(displaced(from, ahead + bytes - 1));
  end_run(to + bytes, from + bytes, seam);
}

}  // namespace ferry::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
