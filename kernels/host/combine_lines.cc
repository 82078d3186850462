#include <cstring>

#include "kernels/host/combine.h"
#include "kernels/host/operators.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/host/combine_lines.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ferry::host::HWY_NAMESPACE {
namespace {

/// Left to the compiler to vectorise: Highway lacks several of the operators for some lane types.
template <class Op>
void combine_lines(std::byte* HWY_RESTRICT to, std::int64_t to_stride,
                   const std::byte* HWY_RESTRICT from, std::int64_t from_stride,
                   std::int64_t count) {
  using Value = typename Op::To;
  using Word = detail::Bits<sizeof(Value)>;
  using Lane = std::conditional_t<std::is_class_v<Value>, Word, Value>;
  for (; count > 0; --count, to += to_stride, from += from_stride) {
    prefetch(displaced(to, kTuning.bytes_ahead));
    prefetch(displaced(from, kTuning.bytes_ahead));
#pragma GCC unroll 1
    for (std::size_t at = 0; at < kLine; at += sizeof(Value)) {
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
}

struct PickLoop {
  template <class Op>
  CombineLines operator()(Op /*op*/) const {
    return combine_lines<Op>;
  }
};

}  // namespace

CombineLines line_combiner(Operator op, Scalar scalar) {
  return visit_built_in(op, scalar, PickLoop{});
}

}  // namespace ferry::host::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferry::host {

HWY_EXPORT(line_combiner);

CombineLines line_combiner(Operator op, Scalar scalar) {
  return HWY_DYNAMIC_DISPATCH(line_combiner)(op, scalar);
}

}  // namespace ferry::host
#endif
