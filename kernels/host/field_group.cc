#include "kernels/host/field_group.h"

#include <algorithm>
#include <bit>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/host/field_group.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/host/squares-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ferry::host::HWY_NAMESPACE {

#if FERRY_BYTE_MASKS

namespace {

/// Between two notes to the conveyor.
constexpr std::int64_t kVectorsPerNote = 32;

/// Hides a value from the compiler, which would work out all that follows from it in advance, and
/// run out of registers.
template <class Value>
HWY_INLINE Value hidden(Value value) {
  asm volatile("" : "+r"(value));
  return value;
}

template <int Side>
HWY_INLINE void transpose_both(Vector* squares) {
  transpose_within_blocks<Side>(squares);
  transpose_within_blocks<Side>(squares + Side);
}

/// Moves turns that follow one another, from these places on. Their steps stay in a register, since
/// a store whose address waits for a load holds up later loads: with steps in memory, an EPYC took
/// up to four times as long. Loads that need no `Masks` are quicker, and the hardware prefetches
/// for them.
template <int Side, bool Unpacks, bool Masks>
HWY_INLINE void move_turns(const FieldGroup& group, std::byte*& records, std::byte* (&items)[Side],
                           std::int64_t turns) {
  const Vector record_picks = hn::LoadU(Bytes(), group.record_window.picks.data());
  const std::uint64_t record_mask = group.record_window.mask;
  std::int64_t pitch = group.pitch;
  std::uint64_t steps = group.steps;
  Vector picks[Side];
  std::uint64_t masks[Side];
#pragma GCC unroll 8
  for (int k = 0; k < Side; ++k) {
    picks[k] = hn::LoadU(Bytes(), group.lane_windows[k].picks.data());
    masks[k] = group.lane_windows[k].mask;
  }
  const auto load = [](const std::byte* from, std::uint64_t mask)
                        HWY_ATTR { return load_masked(from, Masks ? mask : ~std::uint64_t{0}); };

  do {
    Vector v[2 * Side];
    const auto move_records = [&]() HWY_ATTR {
#pragma GCC unroll 16
      for (int k = 0; k < 2 * Side; ++k) {
        std::byte* const vector = records + k % 2 * pitch;
        if (Unpacks) v[k] = permute(load(vector, record_mask), record_picks);
        if (!Unpacks) store_masked(vector, record_mask, permute(v[k], record_picks));
        if (k % 2 == 0) continue;
        pitch = hidden(pitch);
        records = hidden(displaced(records, 2 * pitch));
      }
    };
    const auto move_lanes = [&]() HWY_ATTR {
#pragma GCC unroll 8
      for (int k = 0; k < Side; ++k) {
        const auto step = static_cast<std::int64_t>(steps & 0xff);
        Vector& first = v[k];
        Vector& second = v[Side + k];
        if (!Unpacks) {
          first = permute(load(items[k], masks[k]), picks[k]);
          second = permute(load(items[k] + step, masks[k]), picks[k]);
        } else if (FieldGroup::is_narrow(step)) {
          store_masked(items[k], masks[k],
                       Vector{_mm512_permutex2var_epi8(first.raw, picks[k].raw, second.raw)});
        } else {
          store_masked(items[k], masks[k], permute(first, picks[k]));
          store_masked(items[k] + step, masks[k], permute(second, picks[k]));
        }
        items[k] = hidden(displaced(items[k], 2 * step));
        steps = hidden(std::rotr(steps, k + 1 < Side ? 8 : 72 - 8 * Side));
      }
    };
    Unpacks ? move_records() : move_lanes();
    transpose_both<Side>(v);
    Unpacks ? move_lanes() : move_records();
  } while (--turns > 0);
}

template <int Side, bool Unpacks, bool Masks>
HWY_NOINLINE HWY_FLATTEN void move_batch(const FieldGroup& group, const RecordBatch& batch) {
  const int shift = std::countr_zero(static_cast<std::uint64_t>(group.records));
  const std::int64_t whole = batch.count >> shift;
  // A row's last turn is pulled back by so many records, to overlap the one before.
  const std::int64_t back = -batch.count & (group.records - 1);
  const std::int64_t most = batch.conveyor.is_idle() ? whole : kVectorsPerNote / (2 * Side);

  struct Jumps {
    std::int64_t to_last;
    std::int64_t to_row;
  };
  Jumps jumps[Side + 1];
  const auto start = [&](int k, std::size_t number) {
    const Column& column = batch.columns[number];
    jumps[k] = {hidden(-back * column.size), column.row_stride - batch.count * column.size};
    return hidden(column.first);
  };
  std::byte* records = start(Side, group.record_column) + group.offset;
  std::byte* items[Side];
#pragma GCC unroll 8
  for (int k = 0; k < Side; ++k) items[k] = start(k, group.lane_columns[k]);
  const auto jump = [&](std::int64_t Jumps::*by) {
    records = displaced(records, jumps[Side].*by);
#pragma GCC unroll 8
    for (int k = 0; k < Side; ++k) items[k] = hidden(displaced(items[k], jumps[k].*by));
  };

  for (std::int64_t row = batch.rows; row > 0; --row) {
    for (std::int64_t left = whole; left > 0 || (left == 0 && back != 0);) {
      if (left == 0) jump(&Jumps::to_last);
      const std::int64_t turns = std::clamp<std::int64_t>(left, 1, most);
      left -= turns;
      batch.conveyor.note(turns * group.bytes);
      move_turns<Side, Unpacks, Masks>(group, records, items, turns);
    }
    jump(&Jumps::to_row);
  }
}

template <int Side = 1>
void move_by_side(const FieldGroup& group, const RecordBatch& batch) {
  if constexpr (Side <= FieldGroup::kMaxSide) {
    if (group.side != Side) return move_by_side<2 * Side>(group, batch);
    if (!batch.has_margin) {
      return (group.unpacks ? move_batch<Side, true, true> : move_batch<Side, false, true>)(group,
                                                                                            batch);
    }
    (group.unpacks ? move_batch<Side, true, false> : move_batch<Side, false, false>)(group, batch);
  }
}

}  // namespace

void move_group(const FieldGroup& group, const RecordBatch& batch) { move_by_side(group, batch); }

#else

void move_group(const FieldGroup& /*group*/, const RecordBatch& /*batch*/) {}

#endif

}  // namespace ferry::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferry::host {

HWY_EXPORT(move_group);

void FieldGroup::move(const RecordBatch& batch) const {
  HWY_DYNAMIC_DISPATCH(move_group)(*this, batch);
}

}  // namespace ferry::host
#endif
