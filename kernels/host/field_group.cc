#include "kernels/host/field_group.h"

#include <algorithm>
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

/// Moves `Count` squares that follow one another, from record number `at` of a row.
template <int Side, bool Unpacks, int Count>
HWY_INLINE void move_squares(const FieldGroup& group, std::byte* records, std::int64_t at) {
  const Bytes d;
  const Vector picks = hn::LoadU(d, group.window.picks.data());
  const std::uint64_t mask = group.window.mask;
  const std::int64_t pitch = group.pitch;
  const auto next_records = [&] { return std::exchange(records, displaced(records, pitch)); };
  Vector lanes[Count][Side];
  const auto transpose = [&]() HWY_ATTR {
#pragma GCC unroll 4
    for (Vector(&square)[Side] : lanes) {
      transpose_square<Side>(
          [&](int k) HWY_ATTR {
            return Unpacks ? permute(load_masked(next_records(), mask), picks) : square[k];
          },
          [&](int k, Vector bytes) HWY_ATTR {
            if (Unpacks) square[k] = bytes;
            if (!Unpacks) store_masked(next_records(), mask, permute(bytes, picks));
          });
    }
  };

  // Hardware does not prefetch for masked loads.
  if (Unpacks && Count > 1 && pitch <= kLine) {
    const std::int64_t reach = Count * Side * pitch;
    for (std::int64_t ahead = reach; ahead < 2 * reach; ahead += kLine) {
      prefetch(displaced(records, ahead));
    }
  }
  if (Unpacks) transpose();
  const FieldGroup::Field* field = group.fields.data();
#pragma GCC unroll 16
  for (int k = 0; k < Side; ++k) {
#pragma GCC unroll 4
    for (int s = 0; s < Count && !Unpacks; ++s) lanes[s][k] = hn::Zero(d);
#pragma GCC unroll 1
    for (; field->lane == k; ++field) {
      const Vector own_picks = hn::LoadU(d, field->picks.data());
      const std::uint64_t own_mask = field->mask;
      const std::int64_t step = field->bytes;
      std::byte* array = field->row + at * field->size;
#pragma GCC unroll 4
      for (int line = 0; line < Count && !Unpacks && line * kLine < Count * step; ++line) {
        prefetch(displaced(array, 2 * Count * step - 1 - line * kLine));
      }
#pragma GCC unroll 4
      for (int s = 0; s < Count; ++s, array = displaced(array, step)) {
        Vector& lane = lanes[s][k];
        if (Unpacks) store_masked(array, own_mask, permute(lane, own_picks));
        if (!Unpacks) lane = hn::Or(lane, permute(load_masked(array, own_mask), own_picks));
      }
    }
  }
  if (!Unpacks) transpose();
}

template <int Side, bool Unpacks>
HWY_NOINLINE HWY_FLATTEN void move_batch(FieldGroup& group, const RecordBatch& batch) {
  // Finding a field costs more than moving it does, so as many squares share that as fit.
  constexpr int kCount = Side <= 8 ? 4 : 1;
  const std::int64_t by = group.records;
  const std::int64_t count = batch.count;
  for (std::int64_t row = 0; row < batch.rows; ++row) {
    std::byte* const records = batch.records + row * batch.row_stride + group.offset;
    for (FieldGroup::Field& field : group.fields) {
      const Column& column = batch.columns[field.column];
      field.row = column.array + row * column.row_stride;
    }
    std::int64_t next = 0;
    for (; kCount > 1 && next + kCount * by <= count; next += kCount * by) {
      batch.conveyor.note(kCount * group.bytes);
      move_squares<Side, Unpacks, kCount>(group, records + next * group.stride, next);
    }
    // The last square is pulled back to overlap the one before.
    for (; next < count; next += by) {
      const std::int64_t at = std::min(next, count - by);
      batch.conveyor.note(group.bytes);
      move_squares<Side, Unpacks, 1>(group, records + at * group.stride, at);
    }
  }
}

template <int Side = 1>
void move_by_side(FieldGroup& group, const RecordBatch& batch) {
  if constexpr (Side <= FieldGroup::kMaxSide) {
    if (group.side != Side) return move_by_side<2 * Side>(group, batch);
    group.unpacks ? move_batch<Side, true>(group, batch) : move_batch<Side, false>(group, batch);
  }
}

}  // namespace

void move_group(FieldGroup& group, const RecordBatch& batch) { move_by_side(group, batch); }

#else

void move_group(FieldGroup& /*group*/, const RecordBatch& /*batch*/) {}

#endif

}  // namespace ferry::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferry::host {

HWY_EXPORT(move_group);

void FieldGroup::move(const RecordBatch& batch) { HWY_DYNAMIC_DISPATCH(move_group)(*this, batch); }

}  // namespace ferry::host
#endif
