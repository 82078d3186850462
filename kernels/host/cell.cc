#include "kernels/host/cell.h"

#include <algorithm>
#include <bit>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/host/cell.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/host/cell_walk.h"
#include "kernels/host/squares-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ferry::host::HWY_NAMESPACE {
namespace {

#if FERRY_BYTE_MASKS

constexpr CellVectors kCellVectors{.width = kLine, .masks = true};

/// The accesses that leave bytes out. Loads without masks may run past their rows.
enum class Masks : std::uint8_t { all, stores, none };

/// Without `Permutes`, neither window needs it. A cell with no masks must fill its square.
template <int Side, bool Permutes, bool Even, Masks Masked = Masks::all>
HWY_NOINLINE HWY_FLATTEN void move_cells_of(const Cell& cell, const CellCourse& course) {
  constexpr bool kWhole = Masked == Masks::none;
  const Vector source_picks = hn::LoadU(Bytes(), cell.source.picks.data());
  const Vector destination_picks = hn::LoadU(Bytes(), cell.destination.picks.data());
  const std::uint64_t source_mask = cell.source.mask;
  const std::uint64_t destination_mask = cell.destination.mask;
  const std::int64_t rows = cell.rows;
  const std::int64_t columns = cell.columns;
  // Larger cells are bound by their shuffles, of which halves take one more.
  constexpr bool kByHalves = Permutes && Side <= 16;
  // Small cells come several to a turn of the conveyor, and large whole ones take turns as they
  // load.
  constexpr int kLoadsPerTurn = Conveyor::kTurnBytes / kLine;
  const std::int64_t noted = cell.bytes / (kWhole ? std::max(Side / kLoadsPerTurn, 1) : 1);
  Conveyor& conveyor = course.conveyor;

  const auto move = [&](const auto from, const auto to) HWY_ATTR {
    // Large squares are stored as four interleaved quarters.
    constexpr int kQuarter = Side > 16 ? Side / 4 : Side;
    const std::byte* row = nullptr;
    std::byte* column = nullptr;
    std::byte* address = nullptr;
    const auto load = [&](int k) HWY_ATTR {
      if (kWhole && k > 0 && k % kLoadsPerTurn == 0) conveyor.note(noted);
      if (!kWhole && k > 0 && HWY_UNLIKELY(k >= rows)) return hn::Zero(Bytes());
      row = from.at(k, row);
      const Vector bytes = Masked != Masks::all ? hn::LoadU(Bytes(), lanes(row))
                           : kByHalves          ? load_halves(row, source_mask)
                                                : load_masked(row, source_mask);
      return Permutes && Side > 1 ? permute(bytes, source_picks) : bytes;
    };
    const auto store = [&](int k, Vector bytes) HWY_ATTR {
      if (!kWhole && k > 0 && HWY_UNLIKELY(k >= columns)) return;
      address = k < kQuarter ? column = to.at(k, column) : to.at(k, address, kQuarter);
      if (kWhole) return hn::StoreU(bytes, Bytes(), lanes(address));
      store_masked(address, destination_mask, Permutes ? permute(bytes, destination_picks) : bytes);
    };
    transpose_square<Side>(load, store);
  };
  walk<Even>(cell, course, std::max(kLoadsPerTurn / Side, 1), noted, move);
}

#elif HWY_TARGET != HWY_SCALAR

// Bytes can be permuted only within blocks, so each block of a vector holds a cell of its own.
constexpr int kTwins = kVector / kBlock;
constexpr CellVectors kCellVectors{.width = kBlock, .cells = kTwins};

using Block = hn::Full128<std::uint8_t>;

/// Reads a block, or as much of it as lies before `end`.
HWY_NOINLINE hn::Vec<Block> load_before(const std::byte* from, const std::byte* end) {
  if (end - from >= kBlock) return hn::LoadU(Block(), lanes(from));
  std::byte bytes[kBlock] = {};
  std::memcpy(bytes, from, end - from);
  return hn::LoadU(Block(), lanes(bytes));
}

template <class D>
HWY_INLINE hn::Vec<D> join_twins(D d, hn::Vec<Block> first, hn::Vec<Block> second) {
  if constexpr (hn::MaxLanes(D()) == kBlock) {
    return first;
  } else {
    return hn::Combine(d, second, first);
  }
}

template <class V>
HWY_INLINE void store_twins(std::byte* first, std::byte* second, V bytes) {
  if constexpr (sizeof(V) == kBlock) {
    hn::StoreU(bytes, Block(), lanes(first));
  } else {
    hn::StoreU(hn::LowerHalf(bytes), Block(), lanes(first));
    hn::StoreU(hn::UpperHalf(Block(), bytes), Block(), lanes(second));
  }
}

/// Writes from 4 to 16 bytes of each block, as two pieces that may overlap.
HWY_INLINE void store_in_part(std::byte* first, std::byte* second, Vector bytes, Vector piece_picks,
                              std::int64_t span) {
  alignas(kVector) std::byte pieces[kVector];
  hn::Store(hn::TableLookupBytes(bytes, piece_picks), Bytes(), lanes(pieces));
  for (int twin = 0; twin < kTwins; ++twin) {
    std::byte* const to = twin == 0 ? first : second;
    if (span >= 8) {
      move_fixed<8>(to, pieces + twin * kBlock);
      move_fixed<8>(to + span - 8, pieces + twin * kBlock + 8);
    } else {
      move_fixed<4>(to, pieces + twin * kBlock);
      move_fixed<4>(to + span - 4, pieces + twin * kBlock + 8);
    }
  }
}

/// Without `Permutes`, neither window needs it, and both are whole blocks. Otherwise a whole block
/// is still read for each row, and only the loop for uneven cells minds the end of the source.
template <int Side, bool Permutes, bool Even>
HWY_NOINLINE HWY_FLATTEN void move_cells_of(const Cell& cell, const CellCourse& course) {
  const Bytes d;
  const Vector source_picks = hn::LoadDup128(d, cell.source.picks.data());
  const Vector destination_picks = hn::LoadDup128(d, cell.destination.picks.data());
  const std::int64_t span = std::bit_width(cell.destination.mask);
  std::uint8_t pieces[kBlock];
  for (int b = 0; b < kBlock; ++b) pieces[b] = b < 8 ? b : b - 8 + span - (span >= 8 ? 8 : 4);
  const Vector piece_picks = hn::LoadDup128(d, pieces);
  const std::int64_t rows = cell.rows;
  const std::int64_t columns = cell.columns;
  const std::int64_t whole = span == kBlock                   ? columns
                             : cell.columns_abut && span >= 8 ? columns - 1
                                                              : 0;
  const std::byte* const end = course.source_end;
  const Spot twin = cell.twin;
  const Spot twin_entry = cell.twin_entry;
  const bool loads_whole = !Permutes && twin.from == kBlock && twin_entry.from == 0;
  const bool stores_whole =
      twin.to == kBlock && twin_entry.to == 0 && (!Permutes || span == kBlock);

  const auto move = [&](const auto from, const auto to) HWY_ATTR {
    const std::byte* row = nullptr;
    std::byte* column = nullptr;
    const auto next_row = [&](int k) { return row = from.at(k, row); };
    const auto next_column = [&](int k) { return column = to.at(k, column); };
    const auto load = [&](int k) HWY_ATTR {
      if (Permutes && k > 0 && k >= rows) return hn::Zero(d);
      const std::byte* const first = next_row(k);
      const std::byte* const second = from.twin(first, k, twin.from, twin_entry.from);
      const bool minds_end = Permutes && !Even && end != nullptr;
      const Vector bytes =
          HWY_UNLIKELY(minds_end)
              ? join_twins(d, load_before(first, end), load_before(second, end))
              : join_twins(d, hn::LoadU(Block(), lanes(first)), hn::LoadU(Block(), lanes(second)));
      return Permutes && Side > 1 ? hn::TableLookupBytes(bytes, source_picks) : bytes;
    };
    Vector v[Side];
    if (loads_whole) {
#pragma GCC unroll 16
      for (int k = 0; k < Side; ++k) v[k] = hn::LoadU(d, lanes(next_row(k)));
    } else {
#pragma GCC unroll 16
      for (int k = 0; k < Side; ++k) v[k] = load(k);
    }
    transpose_within_blocks<Side>(v);

    if (stores_whole) {
#pragma GCC unroll 16
      for (int k = 0; k < Side; ++k) {
        if (Permutes && k >= columns) break;
        hn::StoreU(Permutes ? hn::TableLookupBytes(v[k], destination_picks) : v[k], d,
                   lanes(next_column(k)));
      }
      return;
    }
#pragma GCC unroll 16
    for (int k = 0; k < Side; ++k) {
      if (Permutes && k >= columns) break;
      const Vector bytes = Permutes ? hn::TableLookupBytes(v[k], destination_picks) : v[k];
      std::byte* const first = next_column(k);
      std::byte* const second = to.twin(first, k, twin.to, twin_entry.to);
      !Permutes || k < whole ? store_twins(first, second, bytes)
                             : store_in_part(first, second, bytes, piece_picks, span);
    }
  };
  walk<Even>(cell, course, Conveyor::kTurnBytes / kVector / Side, kTwins * cell.bytes, move);
}

#else

constexpr CellVectors kCellVectors{};

template <int Side, bool Permutes, bool Even>
void move_cells_of(const Cell& /*cell*/, const CellCourse& /*course*/) {}

#endif

template <int Side = 1>
CellKernel kernel_by_side(const Cell& cell, bool permutes, [[maybe_unused]] bool is_far,
                          bool minds_end) {
  if constexpr (2 * Side <= kCellVectors.width) {
    if (cell.side != Side) return kernel_by_side<2 * Side>(cell, permutes, is_far, minds_end);
  }
#if FERRY_BYTE_MASKS
  // Hardware prefetches only for loads without masks. That gains a tenth on far data, but loses on
  // cached data. The largest cells that permute are bound by their shuffles.
  if constexpr (Side > 1) {
    if (is_far && !permutes && cell.is_even && cell.bytes == Side * kLine)
      return move_cells_of<Side, false, true, Masks::none>;
  }
  if constexpr (Side <= 32) {
    if (is_far && !minds_end && (permutes || Side == 1)) {
      return cell.is_even ? move_cells_of<Side, true, true, Masks::stores>
                          : move_cells_of<Side, true, false, Masks::stores>;
    }
  }
#endif
  if constexpr (Side > 1) {
    if (!permutes)
      return cell.is_even ? move_cells_of<Side, false, true> : move_cells_of<Side, false, false>;
  }
  return cell.is_even && (kCellVectors.masks || !minds_end) ? move_cells_of<Side, true, true>
                                                            : move_cells_of<Side, true, false>;
}

}  // namespace

CellVectors cell_vectors() { return kCellVectors; }

CellKernel cell_kernel(const Cell& cell, bool is_far, bool minds_end) {
  const bool is_full = cell.bytes == cell.side * kCellVectors.width;
  const bool permutes =
      cell.source.permutes || cell.destination.permutes || !(kCellVectors.masks || is_full);
  return kernel_by_side(cell, permutes, is_far, minds_end);
}

}  // namespace ferry::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferry::host {

HWY_EXPORT(cell_vectors);
HWY_EXPORT(cell_kernel);

CellVectors cell_vectors() { return HWY_DYNAMIC_DISPATCH(cell_vectors)(); }
CellKernel cell_kernel(const Cell& cell, bool is_far, bool minds_end) {
  return HWY_DYNAMIC_DISPATCH(cell_kernel)(cell, is_far, minds_end);
}

}  // namespace ferry::host
#endif
