// Transposes in registers, at the width of one Highway target. Included once for each target.

#if defined(FERRY_KERNELS_HOST_SQUARES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FERRY_KERNELS_HOST_SQUARES_INL_H
#undef FERRY_KERNELS_HOST_SQUARES_INL_H
#else
#define FERRY_KERNELS_HOST_SQUARES_INL_H
#endif

#include <hwy/highway.h>

#include "kernels/host/moves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ferry::host::HWY_NAMESPACE {

using Bytes = hn::ScalableTag<std::uint8_t>;
using Vector = hn::Vec<Bytes>;

#if HWY_TARGET != HWY_SCALAR

/// Transposes each 16-byte block of `Rows` vectors as a square, by perfect shuffles.
template <int Rows>
HWY_INLINE void transpose_within_blocks(Vector* rows) {
  if constexpr (Rows > 1) {
    const hn::Repartition<hwy::UnsignedFromSize<16 / Rows>, Bytes> d;
#pragma GCC unroll 4
    for (int round = 1; round < Rows; round *= 2) {
      Vector mixed[Rows];
#pragma GCC unroll 8
      for (int k = 0; k < Rows / 2; ++k) {
        const auto first = hn::BitCast(d, rows[k]);
        const auto second = hn::BitCast(d, rows[k + Rows / 2]);
        mixed[2 * k] = hn::BitCast(Bytes(), hn::InterleaveLower(d, first, second));
        mixed[2 * k + 1] = hn::BitCast(Bytes(), hn::InterleaveUpper(d, first, second));
      }
#pragma GCC unroll 16
      for (int k = 0; k < Rows; ++k) rows[k] = mixed[k];
    }
  }
}

#endif

#if FERRY_BYTE_MASKS

// Highway 1.0 has no byte permutes across blocks.

HWY_INLINE Vector permute(Vector bytes, Vector picks) {
  return Vector{_mm512_maskz_permutexvar_epi8(~__mmask64{}, picks.raw, bytes.raw)};
}
HWY_INLINE Vector load_masked(const std::byte* from, std::uint64_t mask) {
  return Vector{_mm512_maskz_loadu_epi8(mask, from)};
}
/// The same by halves. On Zen 5, scattered loads that straddle lines are a third quicker so.
HWY_INLINE Vector load_halves(const std::byte* from, std::uint64_t mask) {
  const auto half = [&](int at) HWY_ATTR {
    return hn::Vec256<std::uint8_t>{_mm256_maskz_loadu_epi8(mask >> at, displaced(from, at))};
  };
  return hn::Combine(Bytes(), half(kLine / 2), half(0));
}
HWY_INLINE void store_masked(std::byte* to, std::uint64_t mask, Vector bytes) {
  _mm512_mask_storeu_epi8(to, mask, bytes.raw);
}

/// Gives `a` the blocks of both that `Lower` names, and `b` those that `Upper` does.
template <int Lower, int Upper>
HWY_INLINE void deal_blocks(Vector& a, Vector& b) {
  const Vector lower{_mm512_maskz_shuffle_i32x4(0xffff, a.raw, b.raw, Lower)};
  b = Vector{_mm512_maskz_shuffle_i32x4(0xffff, a.raw, b.raw, Upper)};
  a = lower;
}

/// Transposes `Side` vectors of as many lanes. They come from `load(k)` and go to `store(k, v)`, in
/// an order that keeps few alive where they outnumber the registers.
template <int Side, class Load, class Store>
HWY_INLINE void transpose_square(const Load& load, const Store& store) {
  constexpr int kGroups = std::min(Side, 4);
  constexpr int kRows = Side / kGroups;
  constexpr bool kSpills = Side > 16;
  Vector v[Side];
#pragma GCC unroll 4
  for (int g = 0; g < kGroups; ++g) {
#pragma GCC unroll 16
    for (int r = 0; r < kRows; ++r) v[g * kRows + r] = load(g * kRows + r);
    transpose_within_blocks<kRows>(v + g * kRows);
  }
#pragma GCC unroll 16
  for (int c = 0; c < kRows; ++c) {
    if constexpr (kGroups == 2) deal_blocks<0x44, 0xee>(v[0], v[1]);
    if constexpr (kGroups == 4) {
      deal_blocks<0x88, 0xdd>(v[c], v[kRows + c]);
      deal_blocks<0x88, 0xdd>(v[2 * kRows + c], v[3 * kRows + c]);
      deal_blocks<0x88, 0xdd>(v[c], v[2 * kRows + c]);
      deal_blocks<0x88, 0xdd>(v[kRows + c], v[3 * kRows + c]);
    }
    if constexpr (kSpills) {
#pragma GCC unroll 4
      for (int g = 0; g < kGroups; ++g) store(g * kRows + c, v[g * kRows + c]);
    }
  }
  if constexpr (!kSpills) {
#pragma GCC unroll 16
    for (int k = 0; k < Side; ++k) store(k, v[k]);
  }
}

#endif

}  // namespace ferry::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
