#include <cstring>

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

template <class Op>
HWY_INLINE void combine_row(std::byte* to, const std::byte* from, std::int64_t bytes,
                            std::int64_t to_ahead, std::int64_t from_ahead) {
  constexpr std::int64_t kValue = sizeof(typename Op::To);
  std::int64_t at = 0;
  for (; at + kLine <= bytes; at += kLine) {
    prefetch(displaced(to, at + to_ahead));
    prefetch(displaced(from, at + from_ahead));
    combine_fixed<Op, kLine>(to + at, from + at);
  }
  if ((bytes & 32) != 0) combine_fixed<Op, 32>(to + at, from + at);
  at += bytes & 32;
  if ((bytes & 16) != 0) combine_fixed<Op, 16>(to + at, from + at);
  for (at += bytes & 16; at < bytes; at += kValue) {
    combine_fixed<Op, kValue>(to + at, from + at);
    asm volatile("");  // Or g++ would vectorise this loop too, for a few turns.
  }
}

template <class Op>
HWY_FLATTEN void combine_rows(std::byte* to, const std::byte* from, std::int64_t bytes, Axis rows,
                              std::span<const Spot> starts) {
  constexpr std::int64_t kValue = sizeof(typename Op::To);
  // Short rows look ahead along the loop over rows.
  const std::int64_t lead =
      rows.extent == 1 ? 0 : std::min(kTuning.bytes_ahead / bytes, kTuning.rows_ahead);
  const std::int64_t to_ahead = lead == 0 ? kTuning.bytes_ahead : lead * rows.to;
  const std::int64_t from_ahead = lead == 0 ? kTuning.bytes_ahead : lead * rows.from;
  for (const Spot& start : starts) {
    std::byte* const first_to = to + start.to;
    const std::byte* const first_from = from + start.from;
    const auto for_each_row = [&](auto combine) HWY_ATTR {
#pragma GCC unroll 1
      for (std::int64_t row = 0; row < rows.extent; ++row) {
        combine(first_to + row * rows.to, first_from + row * rows.from);
        asm volatile("");
      }
    };
    // The commonest short rows are a value and a pair of doubles.
    if (bytes == kValue) {
      for_each_row([](std::byte* a, const std::byte* b)
                       HWY_ATTR { combine_fixed<Op, kValue>(a, b); });
    } else if (bytes == 16) {
      for_each_row([](std::byte* a, const std::byte* b) HWY_ATTR { combine_fixed<Op, 16>(a, b); });
    } else {
      for_each_row([&](std::byte* a, const std::byte* b)
                       HWY_ATTR { combine_row<Op>(a, b, bytes, to_ahead, from_ahead); });
    }
  }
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
