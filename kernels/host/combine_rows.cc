#include <algorithm>
#include <cstring>
#include <utility>

#include "kernels/host/combine.h"
#include "kernels/host/operators.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/host/combine_rows.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ferry::host::HWY_NAMESPACE {
namespace {

/// Left to the compiler to vectorise: Highway lacks several of the operators for some lane types.
template <class Op, std::size_t Bytes>
HWY_INLINE void combine_fixed(std::byte* HWY_RESTRICT to, const std::byte* HWY_RESTRICT from) {
  using Value = typename Op::To;
  using Word = detail::Bits<sizeof(Value)>;
  using Lane = std::conditional_t<std::is_class_v<Value>, Word, Value>;
#pragma GCC unroll 1
  for (std::size_t at = 0; at < Bytes; at += sizeof(Value)) {
    Lane left;
    Lane right;
    std::memcpy(&left, to + at, sizeof left);
    std::memcpy(&right, from + at, sizeof right);
    Value value{left};
    Op::apply(value, Value{right});
    left = std::bit_cast<Lane>(value);
    std::memcpy(to + at, &left, sizeof left);
  }
}

/// Calls `combine(piece, at)` for the pieces of a row's end, from `at` on, which is under a line.
template <class Op, class Combine>
HWY_INLINE void for_each_piece(std::int64_t at, std::int64_t bytes, const Combine& combine) {
  constexpr std::size_t kValue = sizeof(typename Op::To);
  if ((bytes & 32) != 0) combine(hwy::SizeTag<32>(), at);
  at += bytes & 32;
  if ((bytes & 16) != 0) combine(hwy::SizeTag<16>(), at);
  for (at += bytes & 16; at < bytes; at += kValue) {
    combine(hwy::SizeTag<kValue>(), at);
    asm volatile("");  // Or g++ would vectorise this loop too, for a few turns.
  }
}

/// Calls `visit(spot)` for each row from a start: from both ends by turns, if they `are_far`.
/// Hardware that saw an even stride would prefetch past the end of each such loop, and so take
/// lines from the core that has the next rows. Between cores with no cache in common, that tripled
/// the time.
template <class Visit>
HWY_INLINE void zigzag(Spot row, Axis rows, bool are_far, const Visit& visit) {
  const Spot one{rows.from, rows.to};
  Spot other = row + one * (are_far ? rows.extent - 1 : 1);
  Spot step = one * (are_far ? 1 : 2);
  Spot other_step = one * (are_far ? -1 : 2);
#pragma GCC unroll 1
  for (std::int64_t left = rows.extent; left > 0; --left) {
    visit(row);
    row = std::exchange(other, row + step);
    std::swap(step, other_step);
  }
}

/// Goes down a few rows, of one start or several, for each piece, so that the loops have no other
/// branches. A zigzag would double their time, so far rows only go towards their middle.
template <class Op>
HWY_INLINE void combine_short_rows(std::byte* to, const std::byte* from, std::int64_t bytes,
                                   Axis rows, std::span<const Spot> starts) {
  constexpr std::int64_t kBatch = 64;
  constexpr std::int64_t kFewRows = 8;
  const bool are_few = rows.extent <= kFewRows;
  const std::int64_t middle = are_few || !is_far(rows.to, bytes) ? rows.extent : rows.extent / 2;
  const Spot one{rows.from, rows.to};
  while (!starts.empty()) {
    const auto some = starts.first(std::min(are_few ? kBatch / 2 : 1, std::ssize(starts)));
    starts = starts.subspan(some.size());
    for (std::int64_t done = 0, count = 0; done < rows.extent; done += count) {
      const bool ascends = done < middle;
      count = std::min(kBatch, (ascends ? middle : rows.extent) - done);
      const Spot first = one * (ascends ? done : rows.extent - 1 - (done - middle));
      const Spot step = one * (ascends ? 1 : -1);
      const auto combine = [&]<std::size_t Bytes>(hwy::SizeTag<Bytes>, std::int64_t at) HWY_ATTR {
        for (const Spot start : some) {
          Spot row = start + first;
#pragma GCC unroll 1
          for (std::int64_t left = count; left > 0; --left, row = row + step) {
            combine_fixed<Op, Bytes>(to + row.to + at, from + row.from + at);
            asm volatile("");
          }
        }
      };
      for_each_piece<Op>(0, bytes, combine);
    }
  }
}

template <class Op>
HWY_FLATTEN void combine_rows(std::byte* to, const std::byte* from, std::int64_t bytes, Axis rows,
                              std::span<const Spot> starts, bool prefetches) {
  if (bytes < kLine) return combine_short_rows<Op>(to, from, bytes, rows, starts);
  // Rows of a few lines look ahead along the loop over rows.
  const std::int64_t lead =
      rows.extent == 1 ? 0 : std::min(kTuning.bytes_ahead / bytes, kTuning.rows_ahead);
  const std::int64_t to_ahead = lead == 0 ? kTuning.bytes_ahead : lead * rows.to;
  const std::int64_t from_ahead = lead == 0 ? kTuning.bytes_ahead : lead * rows.from;
  // Lines past the last row may be another core's.
  const std::int64_t reach = (rows.extent - 1) * rows.to + bytes - to_ahead;
  const auto combine_row = [=](Spot row) HWY_ATTR {
    std::byte* const a = to + row.to;
    const std::byte* const b = from + row.from;
    std::int64_t at = 0;
    for (; at + kLine <= bytes; at += kLine) {
      if (prefetches) prefetch(displaced(a, row.to + at < reach ? at + to_ahead : at));
      if (prefetches) prefetch(displaced(b, at + from_ahead));
      combine_fixed<Op, kLine>(a + at, b + at);
    }
    if (at == bytes) return;
    for_each_piece<Op>(at, bytes,
                       [&]<std::size_t Bytes>(hwy::SizeTag<Bytes>, std::int64_t piece)
                           HWY_ATTR { combine_fixed<Op, Bytes>(a + piece, b + piece); });
  };
  for (const Spot start : starts)
    zigzag(start, rows, !prefetches && is_far(rows.to, bytes), combine_row);
}

struct PickLoop {
  template <class Op>
  CombineRows operator()(Op /*op*/) const {
    return combine_rows<Op>;
  }
};

}  // namespace

CombineRows row_combiner(Operator op, Scalar scalar) {
  return visit_built_in(op, scalar, PickLoop{});
}

}  // namespace ferry::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferry::host {

HWY_EXPORT(row_combiner);

CombineRows row_combiner(Operator op, Scalar scalar) {
  return HWY_DYNAMIC_DISPATCH(row_combiner)(op, scalar);
}

}  // namespace ferry::host
#endif
