#include "kernels/host/transpose.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/host/transpose.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/host/moves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ferry::host::HWY_NAMESPACE {
namespace {

#if HWY_TARGET != HWY_SCALAR

/// Transposes each 16-byte block of `Rows` vectors, by perfect shuffles.
template <int Rows, class D>
HWY_INLINE void transpose_within_blocks(D d, hn::Vec<D>* rows) {
#pragma GCC unroll 4
  for (int round = 1; round < Rows; round *= 2) {
    hn::Vec<D> mixed[Rows];
#pragma GCC unroll 8
    for (int k = 0; k < Rows / 2; ++k) {
      mixed[2 * k] = hn::InterleaveLower(d, rows[k], rows[k + Rows / 2]);
      mixed[2 * k + 1] = hn::InterleaveUpper(d, rows[k], rows[k + Rows / 2]);
    }
#pragma GCC unroll 16
    for (int k = 0; k < Rows; ++k) rows[k] = mixed[k];
  }
}

template <class D>
HWY_INLINE void exchange_halves(D d, hn::Vec<D>& a, hn::Vec<D>& b) {
  const auto lower = hn::ConcatLowerLower(d, b, a);
  b = hn::ConcatUpperUpper(d, b, a);
  a = lower;
}

template <class V>
HWY_INLINE void exchange_blocks(V& a, V& b) {
  const V even = hn::OddEvenBlocks(hn::SwapAdjacentBlocks(b), a);
  b = hn::OddEvenBlocks(b, hn::SwapAdjacentBlocks(a));
  a = even;
}

/// Transposes a square of `Bytes` bytes a side.
template <class Lane, int Bytes>
HWY_INLINE void transpose_square(std::byte* to, const std::int64_t* column_offsets,
                                 const std::byte* from, const std::int64_t* row_offsets,
                                 Conveyor& conveyor) {
  constexpr int kBlocks = std::max(Bytes / 16, 1);
  constexpr int kRows = Bytes / kBlocks / sizeof(Lane);  // For each block.
  const hn::FixedTag<std::uint8_t, Bytes> bytes;
  const hn::Repartition<Lane, decltype(bytes)> d;

  constexpr int kGroupBytes = kRows * Bytes;
  constexpr int kGroupsPerTurn = std::min<int>(Conveyor::kTurnBytes / kGroupBytes, kBlocks);
  hn::Vec<decltype(d)> groups[kBlocks][kRows];
#pragma GCC unroll 4
  for (int g = 0; g < kBlocks; ++g) {
    if (g % kGroupsPerTurn == 0) conveyor.note(kGroupsPerTurn * kGroupBytes);
#pragma GCC unroll 16
    for (int r = 0; r < kRows; ++r) {
      groups[g][r] = hn::BitCast(d, hn::LoadU(bytes, lanes(from + row_offsets[g * kRows + r])));
    }
    transpose_within_blocks<kRows>(d, groups[g]);
  }
#pragma GCC unroll 16
  for (int c = 0; c < kRows; ++c) {
    if constexpr (kBlocks == 2) exchange_halves(d, groups[0][c], groups[1][c]);
    if constexpr (kBlocks == 4) {
      exchange_halves(d, groups[0][c], groups[2][c]);
      exchange_halves(d, groups[1][c], groups[3][c]);
      exchange_blocks(groups[0][c], groups[1][c]);
      exchange_blocks(groups[2][c], groups[3][c]);
    }
#pragma GCC unroll 4
    for (int g = 0; g < kBlocks; ++g) {
      hn::StoreU(hn::BitCast(bytes, groups[g][c]), bytes,
                 lanes(to + column_offsets[g * kRows + c]));
    }
  }
}

/// The last square in each direction is pulled back to overlap the one before, so no edge is left.
template <class Lane, int Bytes>
void transpose_by_squares(const Matrix& matrix, Conveyor& conveyor) {
  constexpr std::int64_t kElement = sizeof(Lane);
  constexpr std::int64_t kSide = Bytes / kElement;
  const Matrix m = matrix;
  // Squares that share source lines go together, before rows that compete for a set evict them.
  constexpr std::int64_t kBand = kLine / kElement;
  for (std::int64_t band = 0; band < m.columns; band += kBand) {
    const std::int64_t end = std::min(band + kBand, m.columns);
    for (std::int64_t row = 0; row < m.rows; row += kSide) {
      const std::int64_t i = std::min(row, m.rows - kSide);
      for (std::int64_t column = band; column < end; column += kSide) {
        const std::int64_t j = std::min(column, m.columns - kSide);
        transpose_square<Lane, Bytes>(m.to + i * kElement, m.column_offsets + j,
                                      m.from + j * kElement, m.row_offsets + i, conveyor);
      }
    }
  }
}

template <class Lane, int Bytes = kVector>
Transposer widest_squares(std::int64_t least) {
  constexpr std::int64_t kSide = Bytes / sizeof(Lane);
  if constexpr (Bytes < 8 || kSide < 2 || (Bytes < 16 && kSide < 4)) {
    return {};
  } else {
    if (least >= kSide) return {transpose_by_squares<Lane, Bytes>, kSide};
    return widest_squares<Lane, Bytes / 2>(least);
  }
}

#endif

/// For elements of more than `Bytes / 2` and at most `Bytes` bytes; with 0, for long ones. Where
/// both sides are dense, one move of `Bytes` does: it spills only into the next row's element.
template <std::int64_t Bytes>
void transpose_band(const Matrix m, Conveyor& conveyor) {
  const bool dense = m.from_step == m.element && m.to_step == m.element;
  const std::int64_t whole = m.element == Bytes ? m.columns : dense ? m.columns - 1 : 0;
  for (std::int64_t i = 0; i < m.rows; ++i) {
    conveyor.note(std::min(m.columns * m.element, Conveyor::kTurnBytes));
    std::byte* const to = m.to + i * m.to_step;
    const std::byte* const from = m.from + m.row_offsets[i];
    std::int64_t j = 0;
    if constexpr (Bytes != 0) {
      const std::int64_t end = m.element == Bytes || i + 1 < m.rows ? whole : 0;
#pragma GCC unroll 4
      for (; j < end; ++j) move_fixed<Bytes>(to + m.column_offsets[j], from + j * m.from_step);
    }
    for (; j < m.columns; ++j) {
      if constexpr (Bytes == 0) {
        move_long(to + m.column_offsets[j], from + j * m.from_step, m.element);
      } else if constexpr (Bytes > 2) {
        move_ends<Bytes / 2>(to + m.column_offsets[j], from + j * m.from_step, m.element);
      }
    }
  }
}

/// Takes only as many columns at once as keep their lines in the first-level cache.
template <std::int64_t Bytes>
void transpose_by_elements(const Matrix& matrix, Conveyor& conveyor) {
  const bool crowded =
      matrix.columns > 1 && (matrix.column_offsets[1] - matrix.column_offsets[0]) % 512 == 0;
  const std::int64_t width = crowded ? 8 : 64;
  Matrix band = matrix;
  for (std::int64_t j = 0; j < matrix.columns; j += width) {
    band.from = matrix.from + j * matrix.from_step;
    band.column_offsets = matrix.column_offsets + j;
    band.columns = std::min(width, matrix.columns - j);
    transpose_band<Bytes>(band, conveyor);
  }
}

template <std::int64_t Bytes = 1>
TransposeKernel element_kernel(std::int64_t element) {
  if constexpr (Bytes > kLine) {
    return transpose_by_elements<0>;
  } else {
    return element <= Bytes ? transpose_by_elements<Bytes> : element_kernel<2 * Bytes>(element);
  }
}

}  // namespace

Transposer transposer_for(std::int64_t element, [[maybe_unused]] std::int64_t from_step,
                          [[maybe_unused]] std::int64_t to_step,
                          [[maybe_unused]] std::int64_t least) {
  Transposer squares;
#if HWY_TARGET != HWY_SCALAR
  if (from_step == element && to_step == element) {
    if (element == 1) squares = widest_squares<std::uint8_t>(least);
    if (element == 2) squares = widest_squares<std::uint16_t>(least);
    if (element == 4) squares = widest_squares<std::uint32_t>(least);
    if (element == 8) squares = widest_squares<std::uint64_t>(least);
  }
#endif
  return squares.kernel != nullptr ? squares : Transposer{element_kernel(element)};
}

}  // namespace ferry::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferry::host {

HWY_EXPORT(transposer_for);

Transposer transposer_for(std::int64_t element, std::int64_t from_step, std::int64_t to_step,
                          std::int64_t least) {
  return HWY_DYNAMIC_DISPATCH(transposer_for)(element, from_step, to_step, least);
}

}  // namespace ferry::host
#endif
