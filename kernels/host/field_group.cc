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

#if FERRY_BYTE_MASKS || HWY_TARGET == HWY_AVX2

namespace {

/// Between two notes to the conveyor. Half as many, or four times, stream a tenth slower or worse.
constexpr std::int64_t kVectorsPerNote = 64;

/// Hides a value from the compiler, which would work out all that follows from it in advance, and
/// run out of registers.
template <class Value>
HWY_INLINE Value hidden(Value value) {
  asm volatile("" : "+r"(value));
  return value;
}

/// Takes the next lane's step out of a group's `steps`, which come round again after the last.
template <int Side>
HWY_INLINE std::int64_t next_step(std::uint64_t& steps, int lane) {
  const auto step = static_cast<std::int64_t>(steps & 0xff);
  steps = hidden(std::rotr(steps, lane + 1 < Side ? 8 : 72 - 8 * Side));
  return step;
}

#if FERRY_BYTE_MASKS

constexpr std::int64_t kWidth = kLine;

bool needs_masks(const FieldGroup& /*group*/, const RecordBatch& batch) {
  return !batch.has_margin;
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
        const std::int64_t step = next_step<Side>(steps, k);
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
      }
    };
    Unpacks ? move_records() : move_lanes();
    transpose_within_blocks<Side>(v);
    transpose_within_blocks<Side>(v + Side);
    Unpacks ? move_lanes() : move_records();
  } while (--turns > 0);
}

#else

constexpr std::int64_t kWidth = 16;
using Half = hn::Full128<std::uint8_t>;

bool needs_masks(const FieldGroup& group, const RecordBatch& /*batch*/) { return group.blends; }

HWY_INLINE Vector load_apart(const std::byte* from, std::int64_t apart) {
  return hn::Combine(Bytes(), hn::LoadU(Half(), lanes(from + apart)),
                     hn::LoadU(Half(), lanes(from)));
}

/// The same without masks. Stores to a column go in order, each over the excess of the one before.
template <int Side, bool Unpacks, bool Blends>
HWY_INLINE void move_turns(const FieldGroup& group, std::byte*& records, std::byte* (&items)[Side],
                           std::int64_t turns) {
  const auto shuffle = [](Vector bytes, const Window& window) HWY_ATTR {
    return hn::TableLookupBytes(bytes, hn::LoadDup128(Bytes(), window.picks.data()));
  };
  const Vector record_picks = hn::LoadDup128(Bytes(), group.record_window.picks.data());
  const auto own =
      hn::LoadMaskBits(Half(), reinterpret_cast<const std::uint8_t*>(&group.record_window.mask));
  const std::int64_t pitch = group.pitch;
  std::uint64_t steps = group.steps;
  do {
    Vector v[Side];
#pragma GCC unroll 8
    for (int k = 0; k < Side; ++k) {
      if (Unpacks) {
        v[k] = hn::TableLookupBytes(load_apart(records, Side * pitch), record_picks);
        records = hidden(displaced(records, k + 1 < Side ? pitch : (Side + 1) * pitch));
      } else {
        const std::int64_t step = next_step<Side>(steps, k);
        v[k] = shuffle(load_apart(items[k], step), group.lane_windows[k]);
        items[k] = hidden(displaced(items[k], 2 * step));
      }
    }
    transpose_within_blocks<Side>(v);
#pragma GCC unroll 8
    for (int k = 0; k < Side && Unpacks; ++k) {
      const std::int64_t step = next_step<Side>(steps, k);
      const Vector bytes = shuffle(v[k], group.lane_windows[k]);
      const bool is_used = k == 0 || group.lane_windows[k].mask != 0;
      if (is_used && step == kWidth) {
        hn::StoreU(bytes, Bytes(), lanes(items[k]));
      } else if (is_used) {
        hn::StoreU(hn::LowerHalf(bytes), Half(), lanes(items[k]));
        hn::StoreU(hn::UpperHalf(Half(), bytes), Half(), lanes(items[k] + step));
      }
      items[k] = hidden(displaced(items[k], 2 * step));
    }
#pragma GCC unroll 16
    for (int k = 0; k < 2 * Side && !Unpacks; ++k) {
      if (k < Side) v[k] = hn::TableLookupBytes(v[k], record_picks);
      auto bytes = k < Side ? hn::LowerHalf(v[k]) : hn::UpperHalf(Half(), v[k - Side]);
      if (Blends) bytes = hn::IfThenElse(own, bytes, hn::LoadU(Half(), lanes(records)));
      hn::StoreU(bytes, Half(), lanes(records));
      records = hidden(displaced(records, pitch));
    }
  } while (--turns > 0);
}

#endif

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
    const auto move =
        !needs_masks(group, batch)
            ? (group.unpacks ? move_batch<Side, true, false> : move_batch<Side, false, false>)
            : (group.unpacks ? move_batch<Side, true, kWidth == kLine>
                             : move_batch<Side, false, true>);
    move(group, batch);
  }
}

}  // namespace

void move_group(const FieldGroup& group, const RecordBatch& batch) { move_by_side(group, batch); }

#else

constexpr std::int64_t kWidth = 0;

void move_group(const FieldGroup& /*group*/, const RecordBatch& /*batch*/) {}

#endif

std::int64_t group_width() { return kWidth; }

}  // namespace ferry::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferry::host {

HWY_EXPORT(group_width);
HWY_EXPORT(move_group);

std::int64_t FieldGroup::width() { return HWY_DYNAMIC_DISPATCH(group_width)(); }
void FieldGroup::move(const RecordBatch& batch) const {
  HWY_DYNAMIC_DISPATCH(move_group)(*this, batch);
}

}  // namespace ferry::host
#endif
